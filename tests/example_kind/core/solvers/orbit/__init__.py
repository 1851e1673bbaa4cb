"""Points that circle their object: the smallest kind of simulation, as a model to copy."""
