"""The emitter in Blender: its inputs, and how its particles are drawn."""
