"""Flocks in Blender: what is sampled, and how boids are drawn."""
