"""Places new grains so that they do not overlap: packed into a mesh, or spaced out in a stream."""
