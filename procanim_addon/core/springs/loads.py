"""The outer forces on the vertices, found once a stage. Those that depend on speed act each step."""

from __future__ import annotations

import math

import numpy as np

from .. import fields, forces
from ..jit import aligned, bare_kernel, kernel, parallel
from ..job import Chunk
from ..lanes import WIDTH, dot, splat, sqrt, store, where
from ..quads import take
from ..settings import Values
from ..turbulence import turbulence
from ..vectors import Record, cross, length, triple, unit
from . import layout as at
from .body import Body

#: A sheet's drag coefficients, across it and along it.
_ACROSS, _ALONG = 1.3, 0.05

_STAGE = np.dtype(
    [
        *((name, "f4") for name in ("h", "seconds", "start", "per_mass", "radius", "field_drag")),
        *((name, "f4") for name in ("air_density", "gusts", "pressure", "exact")),
    ],
    align=True,
)


class Loads:
    def __init__(self, body: Body) -> None:
        self._body, mesh = body, body.mesh
        self.table = aligned(at.LOAD_ROWS, body.vertices)
        #: Each point's share of the surface, as a vector out of it. It is also the volume's slope.
        self.areas = aligned(body.vertices, 4)
        inside_out = mesh.volumes[mesh.parts[mesh.triangles[:, 0]]] < 0
        self._triangles = np.where(inside_out[:, None], mesh.triangles[:, ::-1], mesh.triangles)
        self._volumes = np.zeros(len(mesh.volumes))

    def find(
        self, state: np.ndarray, inputs: Chunk, settings: Values, frame: float, h: float, steps: int
    ) -> None:
        """For the stage of `steps` whose middle is at `frame`."""
        body, job = self._body, inputs.job
        total, radius = body.masses.sum(), body.mesh.spacing / 2
        acting, felt = (
            forces.record(settings, body.origin),
            fields.records(inputs, frame, body.origin),
        )
        # Every point gets the whole object's acceleration, as a ball that displaces all its volume.
        acting["fluid_density"] *= total / settings["density"] / (4 / 3 * math.pi * radius**3)
        stage = np.zeros(1, _STAGE)[0]
        stage["h"], stage["seconds"] = h, h * steps
        stage["start"] = (frame - job.first_frame) / job.fps
        stage["per_mass"], stage["radius"] = 1 / total, radius
        stage["field_drag"] = fields.drag_of(felt) * abs(settings["field_weight"])
        stage["gusts"], stage["pressure"] = settings["gusts"], settings["pressure"]
        stage["exact"] = settings["integrator"] != "xpbd"
        if settings["air_resistance"] or any(settings["wind"]):
            stage["air_density"] = settings["air_density"]
        if stage["air_density"] or stage["pressure"] or settings["topology"] == "solid":
            args = (body.mesh.parts, steps / 2, self.areas, self._volumes)
            _measure(state[0], state[1], self._triangles, *args)
        args = (state[0], state[1], self.areas, acting, felt, stage, self.table)
        parallel(_fill, body.vertices // WIDTH, *args, grain=512)

    def solids(self, settings: Values) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For `constraints.inflate`, after `find`."""
        body, mesh = self._body, self._body.mesh
        if settings["topology"] != "solid":
            return mesh.parts[:0], self.areas, np.zeros((0, 4))
        parts, slopes = np.zeros((len(mesh.volumes), 4)), self.areas[: body.count]
        parts[:, at.VOLUME] = np.abs(mesh.volumes)
        # What a stage's straight line misses is left, or it would kick the surface in each stage.
        parts[:, at.EXCESS] = np.clip(
            self._volumes - parts[:, at.VOLUME], *np.outer([-1, 1], 1e-4 * parts[:, at.VOLUME])
        )
        parts[:, at.GIVE] = np.bincount(mesh.parts, body.ease * np.sum(slopes**2, axis=1))
        parts[parts[:, at.VOLUME] == 0, at.GIVE] = 0
        return mesh.parts, self.areas, parts


@kernel
def _measure(
    places: np.ndarray,
    moves: np.ndarray,
    triangles: np.ndarray,
    parts: np.ndarray,
    ahead: float,
    areas: np.ndarray,
    volumes: np.ndarray,
) -> None:
    """The areas as they will be `ahead` steps on, and the volumes as they are."""
    areas[:], volumes[:] = 0, 0
    corners = np.empty((2, 3, 3))
    for triangle in range(len(triangles)):
        for corner in range(3):
            for axis in range(3):
                row = triangles[triangle, corner]
                corners[0, corner, axis] = places[row, axis]
                corners[1, corner, axis] = places[row, axis] + moves[row, axis] * ahead
        for axis in range(3):
            u, v = (axis + 1) % 3, (axis + 2) % 3
            for when in range(2):
                a, b, c = corners[when, 0], corners[when, 1], corners[when, 2]
                area = ((b[u] - a[u]) * (c[v] - a[v]) - (b[v] - a[v]) * (c[u] - a[u])) / 6
                if when:
                    for corner in range(3):
                        areas[triangles[triangle, corner], axis] += area
                else:
                    volumes[parts[triangles[triangle, 0]]] += area * a[axis]


@bare_kernel
def _fill(
    start: int,
    stop: int,
    places: np.ndarray,
    moves: np.ndarray,
    areas: np.ndarray,
    acting: Record,
    felt: np.ndarray,
    stage: Record,
    table: np.ndarray,
) -> None:
    h, per_mass, now = stage.h, splat(stage.per_mass), splat(stage.start)
    for i in range(start * WIDTH, stop * WIDTH, WIDTH):
        move, ease = take(moves, i)
        velocity, area, wind = move * (1 / h), take(areas, i)[0], triple(acting.wind)
        place = take(places, i)[0] + velocity * (0.5 * stage.seconds)
        pull = forces.acceleration(
            acting, felt, place, velocity, now, per_mass, splat(stage.radius)
        )
        pull += area * (ease * stage.pressure)
        if acting.charge != 0:
            # The mean over the stage of a steady turn, which keeps the speed.
            axis = forces.spin(acting, per_mass) * (0.5 * stage.seconds)
            turned = cross(velocity + cross(velocity, axis), axis)
            pull += turned * ((2 / stage.seconds) / (1.0 + dot(axis, axis)))
        if stage.gusts > 0:
            # Gusts blow along with the wind, and so run over grass and along a flag.
            spot = (place - wind * now) * (1 / acting.turbulence_size) + triple(
                acting.turbulence_shift
            )
            gust = turbulence(spot, now * (1 / acting.turbulence_time)) * (
                length(wind) * stage.gusts
            )
            wind, pull = wind + gust, pull + gust * (per_mass * acting.drag)

        wet = (
            where(place.z < acting.fluid_level, acting.fluid_drag, 0.0)
            if acting.fluid_density > 0
            else splat(0.0)
        )
        drag = (wet + (acting.drag + stage.field_drag)) * per_mass
        air = length(wind - velocity) * length(area) * ease * (0.5 * stage.air_density)
        pull += velocity * drag + wind * (air * _ALONG)
        drag, across = (drag + air * _ALONG) * h, air * (_ACROSS * h)
        # Taken implicitly, drag can be of any strength.
        scale = where(ease > 0.0, splat(1.0) if stage.exact else 1.0 / (1.0 + drag), 0.0)
        store(table, at.PUSH, i, pull * (scale * (h * h)))
        store(table, at.DRAG, i, drag * scale)
        store(table, at.SAIL, i, unit(area) * sqrt(across / (1.0 + across)))
        store(table, at.WIND, i, wind * h)
