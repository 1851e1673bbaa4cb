"""Springs in Blender: sampling the object itself, and deforming it again."""
