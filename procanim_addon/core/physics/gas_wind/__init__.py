"""A baked gas as wind on other simulations. docs/methods/gas.md describes it."""
