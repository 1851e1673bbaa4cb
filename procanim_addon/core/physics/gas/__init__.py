"""The grid gas solver that explosions and snow share.

`fluid.Gas` is its outline, and `layout` says how its fields lie in memory.
"""
