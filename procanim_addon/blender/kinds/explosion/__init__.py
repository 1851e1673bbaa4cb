"""The Blender side of explosions: the domain, its charges, the points and the volume."""
