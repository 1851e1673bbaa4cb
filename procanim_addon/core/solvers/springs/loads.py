"""The outer forces on the vertices, found once a stage. Drag acts in each step."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ...base.job import Chunk, Job
from ...base.settings import Values
from ...compute.float4 import load_rows
from ...compute.jit import bare_kernel, parallel
from ...compute.lanes import WIDTH, dot, reduce_max, splat, sqrt, store, where
from ...compute.vectors import Record, cross, length, triple, unit
from ...physics import fields, forces
from ...physics.gas_wind.baked_wind import BakedWind, wind_at
from ...physics.turbulence import turbulence
from . import layout as at
from .body import Body
from .surface import measure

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
    def __init__(self, body: Body, job: Job) -> None:
        self._body, self._air = body, BakedWind(job, body.origin)
        self.table = body.table(at.LOAD_ROWS)

    def strongest_gust(
        self, state: np.ndarray, inputs: Chunk, frame: int, strength: float
    ) -> float:
        """The most speed that a gas's air has at a vertex, from `frame` to the next."""
        gas = self._air.field(inputs, frame, strength)
        if not gas["strength"]:
            return 0.0
        return _fastest(state[0], self._body.vertices, gas, self._air.table)

    def finder(
        self, state: np.ndarray, inputs: Chunk, settings: Values, frame: float, h: float, steps: int
    ) -> Callable[[], None]:
        """A function that fills `table` for the stage of `steps` whose middle is at `frame`.

        It runs hardly any Python, so another thread can call it without holding this one up.
        """
        body, job = self._body, inputs.job
        total, radius = body.mass, body.mesh.spacing / 2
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
        gas = self._air.field(inputs, math.floor(frame), settings["gas_strength"])
        blown = any(settings["wind"]) or (self._air.present and settings["gas_strength"])
        if settings["air_resistance"] or blown:
            stage["air_density"] = settings["air_density"]
        args = (state[0], state[1], body.surface[-1], acting, felt, gas, self._air.table, stage)

        def find() -> None:
            if stage["air_density"] or stage["pressure"]:
                measure(body.surface, state[0], state[1], np.float32(steps / 2))
            parallel(_fill, body.vertices // WIDTH, *args, self.table, grain=2048)

        return find


@bare_kernel
def _fastest(places: np.ndarray, vertices: int, gas: Record, winds: np.ndarray) -> float:
    fastest = np.float32(0)
    for i in range(0, vertices, WIDTH):
        for end in range(2):
            air = wind_at(gas, winds, load_rows(places, i)[0], splat(gas.seconds + end / gas.fps))
            fastest = max(fastest, reduce_max(length(air)))
    return float(fastest)


@bare_kernel
def _fill(
    start: int,
    stop: int,
    places: np.ndarray,
    moves: np.ndarray,
    areas: np.ndarray,
    acting: Record,
    felt: np.ndarray,
    gas: Record,
    winds: np.ndarray,
    stage: Record,
    table: np.ndarray,
) -> None:
    h, per_mass, now = stage.h, splat(stage.per_mass), splat(stage.start)
    for i in range(start * WIDTH, stop * WIDTH, WIDTH):
        move, ease = load_rows(moves, i)
        velocity, area, wind = move * (1 / h), load_rows(areas, i)[0], triple(acting.wind)
        place = load_rows(places, i)[0] + velocity * (0.5 * stage.seconds)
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
        if gas.strength:
            gust = wind_at(gas, winds, place, now)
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
