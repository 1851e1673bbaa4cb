"""The meshes, materials and props that the springs presets make."""
