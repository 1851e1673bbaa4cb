"""Goals: shapes that particles gather on. docs/methods/goals.md gives the equations."""
