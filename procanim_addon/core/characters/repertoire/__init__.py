"""A character's repertoire: the table of poses that a crowd's agents play, one row a step.

NumPy alone, since Blender's process builds it. docs/methods/crowds.md gives the reasons.
"""

from .building import build
from .table import Repertoire, stored

__all__ = ["Repertoire", "build", "stored"]
