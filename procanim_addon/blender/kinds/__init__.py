"""The Blender side of each kind of simulation, one package a kind."""
