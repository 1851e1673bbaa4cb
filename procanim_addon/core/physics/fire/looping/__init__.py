"""Makes a burning gas repeat. docs/methods/loops.md gives the method."""
