"""What a wedge needs of Blender: its variants' files and bakes, and its pictures."""
