"""Explosions: fuel and soot particles in a gas (Feldman, O'Brien and Arikan 2003).

`solver.Solver._step` is the outline.
"""
