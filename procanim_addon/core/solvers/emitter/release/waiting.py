"""The particles that wait on the source.

A waiting particle is only a site on the mesh. It enters the solver's buffer as it is released, by
an ordinary birth, so forces, collisions and ageing need not know of it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ....base.job import SAMPLES_PER_FRAME, Arrays, Chunk, Job
from ....cache.outputs import REMAINS
from ....compute import randomness
from ....geometry import mesh_series
from ....physics import track
from ....physics.particle_buffer import ParticleBuffer
from .. import source_mesh
from ..births import Births
from ..extras import ROTATION, Rows
from ..layout import AGE, DEAD, FLIGHT_TIME, ID, LIFETIME, POSITION, RADIUS, VELOCITY
from ..paint.textures import fractal
from ..rolling import turn_at_random
from ..settings import MATRIX, MESH
from ..source_mesh import SourceMesh
from ..sources import Source, SourceSamples
from . import releaser
from .probes import Probes
from .settings import CUT, DENSITY, RELEASE
from .sites import Sites
from .watch import Moment, Watch

if TYPE_CHECKING:
    from ..packing.filling import Filling

#: Adds so many particles, and calls a function with each block's columns and indices among them.
Spawn = Callable[[int, Callable[[np.ndarray, np.ndarray], None]], None]

_STREAM = 200
#: The bays and capes of a rough edge across the source, and the share of its noise that is grain.
_BAYS, _GRAIN = 5, 0.06


class _Riders:
    """Sites as a source of births, during one frame. A particle's key is its site's index."""

    def __init__(
        self, kind: str, sites: Sites, mesh: SourceMesh, colours: np.ndarray | None
    ) -> None:
        self._kind, self._sites, self._mesh, self._colours = kind, sites, mesh, colours
        self._centre = mesh.centre
        self._vertex_normals = mesh.vertex_normals(self._centre) if kind == "vertices" else None

    def prepare(self, inputs: Chunk, frame: int) -> None:
        """Do nothing, since it is made for one frame."""

    def sample(
        self, keys: np.ndarray, times: np.ndarray, points: np.ndarray | None = None
    ) -> SourceSamples:
        sites, mesh, which = self._sites, self._mesh, keys.astype(np.int64)
        in_samples = times * SAMPLES_PER_FRAME
        rows = np.minimum(in_samples.astype(int), SAMPLES_PER_FRAME - 1)
        early, late = np.empty((2, 3, len(keys)), np.float32)
        for row in np.unique(rows):
            own = rows == row
            early[:, own], late[:, own] = (
                sites.positions(mesh.at(row + step), which[own]) for step in (0, 1)
            )
        positions = early + (late - early) * (in_samples - rows).astype(np.float32)
        if self._vertex_normals is not None:
            normals = sites.mix(self._vertex_normals, which)
        elif self._kind == "faces":
            normals = sites.normals(mesh.vertices, which)
        else:
            normals = positions - self._centre[:, None]
        colours = None if self._colours is None else self._colours[:, which]
        velocities = (late - early) * SAMPLES_PER_FRAME
        return SourceSamples(positions, normals, velocities, colours, rides=True)


class Waiting:
    """Places the burst on the source at the first frame, and releases it."""

    def __init__(
        self,
        job: Job,
        first: Chunk,
        source: Source,
        filling: Filling | None,
        particles: ParticleBuffer,
        origin: np.ndarray,
    ) -> None:
        self._job, self._origin, self._kind = job, origin, job.settings["source"]
        self._still, self._by_weight = source_mesh.first(job), bool(job.static[RELEASE][1])
        linear = first.arrays[MATRIX][0, :3, :3]
        density = job.static.get(DENSITY) if self._by_weight else self._still.weights
        source.use(replace(self._still, weights=density), linear)
        packed = filling.sites(first, job.first_frame, 0.0, *source.mesh) if filling else None
        self._radii = packed.radii if packed else None
        count = len(packed.radii) if packed else job.settings["burst"]
        particles.require_room(count, settings="burst")
        particles.born = count  # The first ids are theirs.
        every = np.arange(count)
        placed = source.sample(
            every.astype(np.uint32), np.zeros(count), packed.centres if packed else None
        )
        self._colours, sites = placed.colours, self._sites(placed)
        self._watch = self._new_watch(sites, linear, self._kind == "vertices")
        self._probes: Probes | None = None
        if job.settings["vanish"] and len(self._still.triangles):
            watch = partial(self._new_watch, linear=linear, on_vertices=False)
            self._probes = Probes(job, self._still, linear, watch)

        now = self._moment(first, job.first_frame)
        #: The particles that still wait, if frames are to have them. The released ones are holes.
        self._shown: ParticleBuffer | None = None
        if job.settings["show_waiting"]:
            self._shown = ParticleBuffer(
                replace(particles.layout, name="waiting", id_row=None), count
            )
            new = self._shown.spawn(count)
            self._initialise(self._births(now, first, sites), new, every, np.zeros(count))
            new[AGE], new[FLIGHT_TIME] = 0, 1  # Any past will do, for motion blur to reach into.
            if ROTATION in (rows := Rows(job)):  # As they will be when released.
                turn_at_random(new, rows, job.settings["seed"])
            self._show(self._shown, now, sites, 0)

    def _sites(self, placed: SourceSamples) -> Sites:
        if placed.corners is None or placed.blend is None:
            return Sites.near(self._still, placed.positions)
        missing = 3 - len(placed.corners)  # A vertex is all three corners.
        corners = placed.corners.repeat(1 + missing, axis=0)
        return Sites.on(corners, np.pad(placed.blend, [(0, missing), (0, 0)]))

    def _new_watch(self, sites: Sites, linear: np.ndarray, on_vertices: bool) -> Watch:
        settings, vertices = self._job.settings, self._still.vertices
        scale = np.round(np.linalg.norm(linear, axis=0), 5).astype(np.float32)
        size = max(float(np.linalg.norm(np.ptp(vertices, axis=0) * scale)), 1e-9)
        every = np.arange(sites.corners.shape[1])
        noise = np.zeros(len(every), np.float32)
        if settings["release_roughness"]:
            points = sites.positions(vertices, every) * (scale[:, None] * (_BAYS / size))
            clouds = fractal(points + 7.3 * (settings["seed"] % 100) + 0.37, 3, 0.6, 2.03)
            grain = randomness.uniforms(settings["seed"], every.astype(np.uint32), _STREAM, 1)[0]
            noise = (0.5 + 0.5 * np.tanh(9 * (clouds - 0.5))) * (1 - _GRAIN) + grain * _GRAIN
        return Watch(sites, noise, settings["release_roughness"], size, on_vertices)

    def _moment(self, inputs: Chunk, frame: int) -> Moment:
        job, changes = self._job, mesh_series.is_in(inputs, MESH)
        matrices = track.samples_of(inputs, MATRIX, frame)[:, :3].copy()
        matrices[:, :, 3] -= self._origin
        is_cut = changes and CUT in job.static
        return Moment(
            frame,
            source_mesh.of_frame(inputs, frame)
            if is_cut
            else source_mesh.during(self._still, inputs, frame),
            source_mesh.of_frame(inputs, frame + 1) if changes else None,
            matrices.astype(np.float32),
            releaser.during(job, inputs, frame, self._origin),
            self._by_weight,
            earliest=max(job.first_frame - frame + job.settings["delay"] * job.fps, 0),
        )

    def _births(self, now: Moment, inputs: Chunk, sites: Sites) -> Births:
        riders = _Riders(self._kind, sites, now.mesh, self._colours)
        return Births(riders, inputs, now.frame, self._origin)

    def release(self, frame: int, inputs: Chunk, spawn: Spawn) -> None:
        """Add the particles that are released from `frame` to the next."""
        probes, any_wait = self._probes, len(self._watch.waiting)
        if probes and not probes.any_wait:
            probes.rest()
            probes = None
        if not (probes or any_wait):
            return
        now = self._moment(inputs, frame)
        travel = now.travel() if now.releaser else 0
        if probes:
            probes.advance(now, travel)
        if not any_wait:
            return
        sites = self._watch.sites
        released, times = self._watch.advance(now, travel, are_probes=False)
        if self._shown:
            self._shown.table[LIFETIME, released] = DEAD
            self._show(self._shown, now, sites, SAMPLES_PER_FRAME)
        if len(released):
            births = self._births(now, inputs, sites)
            spawn(len(times), lambda new, i: self._initialise(births, new, released[i], times[i]))

    def _initialise(
        self, births: Births, new: np.ndarray, which: np.ndarray, times: np.ndarray
    ) -> None:
        births.initialise(new, which.astype(np.uint32), times)
        new[ID].view(np.uint32)[:] = which
        if self._radii is not None:
            new[RADIUS] = self._radii[which]

    def _show(self, shown: ParticleBuffer, now: Moment, sites: Sites, sample: int) -> None:
        """Put the waiting particles where they are at the frame's first or last sample."""
        which, row = self._watch.waiting, min(sample, SAMPLES_PER_FRAME - 1)
        early, late = (
            now.in_world(sites.positions(now.mesh.at(each), which), each) for each in (row, row + 1)
        )
        rate = SAMPLES_PER_FRAME * self._job.fps
        shown.table[POSITION : POSITION + 3, which] = late if sample else early
        shown.table[VELOCITY : VELOCITY + 3, which] = (late - early) * rate

    def added_to(self, outputs: Arrays, pack: Callable[[ParticleBuffer], np.ndarray]) -> Arrays:
        """Return a frame's outputs with the probes, and with the waiting particles if they show."""
        points = outputs["points"]
        if self._shown:
            points = np.concatenate([pack(self._shown), points])
        order = np.argsort(points["id_high"].astype(np.uint32) << 16 | points["id_low"])
        rows = points.view(f"V{points.itemsize}")  # Copied whole, not field by field.
        remains = {REMAINS: self._probes.rows} if self._probes else {}
        return {"points": rows.take(order).view(points.dtype)} | remains

    def state(self) -> Arrays:
        state = self._watch.state("waiting") | (self._shown.state() if self._shown else {})
        return state | (self._probes.state() if self._probes else {})

    def restore(self, state: Arrays) -> None:
        self._watch.restore("waiting", state)
        if self._shown:
            self._shown.restore(state)
        if self._probes:
            self._probes.restore(state)
