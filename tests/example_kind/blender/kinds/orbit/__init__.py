"""The orbit in Blender."""
