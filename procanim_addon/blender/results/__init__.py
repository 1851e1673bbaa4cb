"""The Blender half of the result types: how each is carried, played and freed.

`core/solvers/result_types.py` is the other half. `adapters.result_of` gives a simulation's.
"""
