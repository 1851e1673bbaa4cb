"""Empty values that give the types of what `scheduling` hands its kernel in tables."""

from __future__ import annotations

import numpy as np

from .contact.planes import Planes
from .contact.records import new_contacts
from .fine.quadratic_bending import Bending
from .fine.rounds import PRELUDE, Prelude
from .fine.yarns import no_yarns
from .integration import Forces
from .model import FAMILY, PATCH, STEP, Batch, Model, Springs, Surface
from .state import State
from .xpbd import Piece

_INDICES, _TABLE = np.zeros((0, 0), np.int32), np.zeros((0, 0), np.float32)
_BATCH, _PATCHES, _FAMILIES = Batch(_INDICES, _TABLE), np.zeros(0, PATCH), np.zeros(0, FAMILY)
_NUMBERS = np.zeros(0, np.int64)

_SURFACE = Surface(
    triangles=_INDICES,
    starts=np.zeros((0, 0), np.int64),
    parts=np.zeros(0, np.int32),
    anchors=_NUMBERS,
    volumes=np.zeros((0, 0)),
    area_vectors=_TABLE,
)
_SPRINGS = Springs(_INDICES, _TABLE, np.zeros(0, bool))
PIECE = Piece(
    model=Model(_PATCHES, _FAMILIES, _SPRINGS, _BATCH, _BATCH, _BATCH, _SURFACE),
    state=State(_TABLE, _TABLE, _TABLE),
    forces=Forces(_TABLE, _TABLE),
    step=np.zeros(0, STEP),
    planes=Planes(np.zeros(0, np.int8), _TABLE),
    first_row=0,
)
_BENDING = Bending(_NUMBERS, _BATCH, _BATCH, _TABLE, _TABLE, _TABLE)
FINE = Prelude(_BENDING, no_yarns(), _PATCHES, _FAMILIES, np.zeros(0, PRELUDE))
CONTACTS = new_contacts()
