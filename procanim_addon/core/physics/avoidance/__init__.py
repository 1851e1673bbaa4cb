"""Keeps bodies on the ground clear of each other. docs/methods/crowds.md gives the equations.

    near = find_neighbours(bodies, members, reach)  # A few times a second, with the next two.
    choose_courses(bodies, near, walkers, walls)
    keep_within_reach(bodies, near, walkers, seconds)  # Only for speed.
    walk(bodies, near, walkers, walls, h)  # On each step, with the next line.
    part(bodies, near, walls)

Whatever moves its bodies in another way can use `find_neighbours` and `part` alone.
"""
