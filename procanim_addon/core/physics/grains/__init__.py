"""Spheres that pile up: contacts with friction, rolling resistance, cohesion and bounce.

`stepper.Grains.step` is the outline, and docs/methods/grains.md has the equations.
"""
