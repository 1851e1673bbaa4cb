"""What explosions and snow share in Blender."""
