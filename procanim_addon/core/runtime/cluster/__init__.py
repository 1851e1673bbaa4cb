"""Errands on a Dask distributed cluster. Only `connection` and `duty` touch Dask."""
