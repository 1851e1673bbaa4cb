"""A baked gas as wind on other simulations. docs/gas-wind.md describes it."""
