"""Where work runs: the worker and its bake loop, tasks in a second Blender, and clusters."""
