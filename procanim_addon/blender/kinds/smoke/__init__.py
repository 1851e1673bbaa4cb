"""Smoke and fire in Blender."""
