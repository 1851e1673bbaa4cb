"""Where a body on legs can go, and the best way from anywhere to a goal.

`scenery` gathers the ground and the colliders as triangles. `building` turns those into a `grid`:
`storeys` finds the places to stand on and links them, and `walls` gives each its nearest wall or
drop. `regions` finds an area's nodes, and `marching` solves a field of routes to them.

Everything is in the world, in metres.
"""
