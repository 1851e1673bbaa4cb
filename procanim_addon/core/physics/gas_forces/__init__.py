"""What directs a gas from outside: the force fields of Blender, and a guide curve."""
