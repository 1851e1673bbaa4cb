"""Moves vertices off the mesh that a collider has at the next frame (see `colliders.handover`)."""

from __future__ import annotations

import numpy as np

from ....base.job import Chunk
from ....physics.colliders.frame_meshes import FrameMesh
from ....physics.colliders.handover import Handover, Side
from ....physics.colliders.settings import KINDS
from ... import group
from ..member import Member

#: In edge lengths, beyond the thickness. Moving single vertices further would tear at their
#: neighbours, so what lies deeper is left to `untangling`.
_MAX_SHIFT = 0.5


def hand_over(
    members: list[Member], index: int, mesh: FrameMesh, pose: np.ndarray, inputs: Chunk, frame: int
) -> None:
    """Hand the members over to a collider's next mesh. `pose` (3, 4) leads to the world."""
    if not len(mesh.triangles) or not len(mesh.next_triangles):
        return
    origin = members[0].body.origin
    old, new = (
        Side((vertices @ pose[:, :3].T + (pose[:, 3] - origin)).astype(np.float32), triangles)
        for vertices, triangles in (
            (mesh.ends, mesh.triangles),
            (mesh.next_vertices, mesh.next_triangles),
        )
    )
    handover = Handover(old, new, bool(inputs.job.static[KINDS][index, 1]))
    chunks = group.member_chunks(inputs, [member.job for member in members])
    for member, chunk in zip(members, chunks, strict=True):
        body, thickness = member.body, member.body.thickness(chunk.settings_at(frame + 1))
        positions = member.state.positions[: body.count, :3]
        points = positions + (body.origin - origin).astype(np.float32)
        own = np.flatnonzero(handover.near(points.T, thickness) & ~body.pinned)
        if len(own) and group.colliders_used(member.job)[index]:
            shifts = handover.shifts(points[own], np.full(len(own), thickness))[0]
            is_slight = np.linalg.norm(shifts, axis=1) < thickness + _MAX_SHIFT * body.mesh.spacing
            positions[own[is_slight]] += shifts[is_slight]
