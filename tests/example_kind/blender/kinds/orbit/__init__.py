"""The orbit in Blender. Only `adapter.py` is required.

There is no `export.py`, so it is published as its result type's default: points with attributes.
"""
