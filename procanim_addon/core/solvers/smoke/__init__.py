"""Smoke and fire from sources, on the grid of a burning gas."""
