"""Curves that guide a flow.

`layout` says how a job stores them. A gas looks up their nearest point, in `curve`. Particles and
boids each keep their own place along them, so that a curve may cross itself: `tubes` makes the
tubes, `boarding` gives each body its lane in one, and `riding` carries it along.
"""
