"""Character motion in Blender: rigs, their clips, and the action that a bake becomes."""
