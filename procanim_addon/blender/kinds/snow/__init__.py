"""Snow in Blender."""
