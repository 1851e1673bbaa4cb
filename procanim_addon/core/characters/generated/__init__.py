"""A figure and a few clips of it, made from textbook gait figures and no captured data.

NumPy alone, since Blender's process makes them for the preset.
"""

from .body import figure
from .repertoire import clips, marks

__all__ = ["clips", "figure", "marks"]
