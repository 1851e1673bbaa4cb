"""A bake's total work and critical path, and the speed that they promise on more cores."""
