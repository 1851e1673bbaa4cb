"""What explosions and smoke share in Blender: the domain, the materials and the look."""
