"""Everything that needs no Blender: settings, jobs, the cache, the worker and the solvers."""
