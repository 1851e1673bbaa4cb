"""Crowds in Blender."""
