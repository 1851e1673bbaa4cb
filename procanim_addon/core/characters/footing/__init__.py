"""Keeps two or four feet on the ground: still while planted, and on hills and stairs.

NumPy alone, since Blender's process poses a crowd's chosen agents.
"""
