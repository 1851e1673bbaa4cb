"""Points that circle their object: the least that a simulation can be."""
