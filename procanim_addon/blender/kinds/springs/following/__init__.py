"""Makes a fine mesh follow a coarse simulated one, and a groom follow guide hairs.

`binding` is the way in. docs/methods/following.md gives the equations.
"""
