"""Character motion from motion graphs (Kovar, Gleicher and Pighin 2002).

`synthesis` is the outline. The motion is solved at once and comes back as keys.
"""
