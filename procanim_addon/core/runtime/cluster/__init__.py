"""Tasks on a Dask distributed cluster. Only `connection` and `dask_worker` touch Dask."""
