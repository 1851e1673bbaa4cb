"""Finds the external forces on the vertices, once a step: gravity, fields, air and pressure."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...base.job import Chunk, Job
from ...base.settings import Values
from ...compute.float4 import load_rows
from ...compute.jit import bare_kernel, parallel
from ...compute.lanes import WIDTH, dot, load, load_vec, reduce_max, splat, sqrt, store, where
from ...compute.vectors import Record, cross, length, triple, unit
from ...physics import fields, forces
from ...physics.gas_wind.baked_wind import BakedWind, wind_at
from ...physics.turbulence import FREQUENCIES, frequencies, turbulence_at
from .body import Body
from .integration import ACCELERATION, DRAG, EXTERNAL_ROWS, FACE_DRAG, WIND
from .model import Surface
from .state import State
from .surface import update_area_vectors
from .time_step import Interval

#: A sheet's drag coefficients, along its normal and in any direction.
_NORMAL_DRAG, _SKIN_DRAG = 1.3, 0.05

_PARAMETERS = np.dtype(
    [
        *((name, "f4") for name in ("h", "seconds", "halfway", "start", "per_mass", "radius")),
        ("field_drag", "f4"),
        *((name, "f4") for name in ("air_density", "gusts", "pressure", "explicit", "dampers")),
        ("gust_drift", "f4", 3),
        ("gust_rates", *FREQUENCIES),
    ],
    align=True,
)
#: Fewer rows than this are not worth a thread.
_GRAIN = 4096
_NO_BLAST = np.zeros((0, 0), np.float32)


class ExternalForces:
    """Fills `table`, which is `integration.Forces.external`."""

    def __init__(self, body: Body, job: Job) -> None:
        self._body, self._gas_wind = body, BakedWind(job, body.origin)
        self.table = body.vertex_table(EXTERNAL_ROWS)
        #: One row: what the pressure is multiplied by at each vertex.
        self.pressure_shares = body.vertex_table(1)
        self.pressure_shares[:] = 1
        #: The latest step's settings, and the records that were made of them.
        self._settings: Values = {}
        self._uniform, self._parameters = np.zeros(1, forces.FORCES), np.zeros(1, _PARAMETERS)

    def max_gas_speed(self, state: State, inputs: Chunk, frame: int, strength: float) -> float:
        """Return the highest speed of a gas's air at any vertex, from `frame` to the next."""
        gas = self._gas_wind.field(inputs, frame, strength)
        if not gas["strength"]:
            return 0.0
        return _max_air_speed(state.positions, self._body.vertex_rows, gas, self._gas_wind.table)

    def find(
        self,
        state: State,
        inputs: Chunk,
        settings: Values,
        interval: Interval,
        blast: np.ndarray | None = None,
    ) -> None:
        """Fill `table` for a step, as at its middle. `blast` is a shock's wind, (3, n)."""
        body, job, frame, h = self._body, inputs.job, interval.middle, interval.h
        if settings != self._settings:
            self._take_settings(job, settings)
        parameters, seconds = self._parameters[0], h * interval.substeps
        parameters["h"], parameters["seconds"] = h, seconds
        parameters["halfway"] = interval.substeps / 2
        parameters["start"] = (frame - job.first_frame) / job.fps
        parameters["field_drag"] = parameters["dampers"] = 0
        if len(force_fields := fields.records(inputs, frame, body.origin)):
            dampers, weight = fields.dampers(force_fields), settings["field_weight"]
            parameters["field_drag"] = fields.drag_of(force_fields[~dampers]) * abs(weight)
            parameters["dampers"] = dampers.any()
            if settings["integrator"] != "xpbd":
                fields.tamed(force_fields, body.mass, weight, seconds)
        gas = self._gas_wind.field(inputs, math.floor(frame), settings["gas_strength"])
        blast_wind = _NO_BLAST
        if blast is not None:
            blast_wind = body.vertex_table(3)
            blast_wind[:, : body.count] = blast
        patches, shape = body.partition.count, (state, body.model.surface, self.pressure_shares)
        air = gas, self._gas_wind.table, blast_wind
        args = *shape, self._uniform, force_fields, *air, self._parameters, self.table
        parallel(_fill, patches, *args, grain=math.ceil(_GRAIN * patches / body.vertex_rows))

    def _take_settings(self, job: Job, settings: Values) -> None:
        """Fill in what the records owe to the settings alone, which seldom change."""
        self._settings, body, parameters = settings, self._body, self._parameters[0]
        mass, radius = body.mass, body.mesh.spacing / 2
        uniform = forces.record(settings, body.origin, job.period / job.fps)
        # Every point gets the whole object's acceleration, as a ball that displaces all its volume.
        uniform["fluid_density"] *= mass / settings["density"] / (4 / 3 * math.pi * radius**3)
        self._uniform[0] = uniform
        parameters["per_mass"], parameters["radius"] = 1 / mass, radius
        parameters["gusts"], parameters["pressure"] = settings["gusts"], settings["pressure"]
        parameters["gust_drift"], parameters["gust_rates"] = _gust_motion(job, settings)
        parameters["explicit"] = settings["integrator"] != "xpbd"
        has_wind = any(settings["wind"]) or (self._gas_wind.present and settings["gas_strength"])
        has_air = settings["air_resistance"] or has_wind
        parameters["air_density"] = settings["air_density"] if has_air else 0


def _gust_motion(job: Job, settings: Values) -> tuple[Any, np.ndarray]:
    """Return the velocity at which the gusts' pattern is carried along, and its `frequencies`."""
    if not job.period:
        return settings["wind"], frequencies()
    # A pattern that is carried off never comes back, so here its waves do the travelling.
    lifetime, size = settings["turbulence_time"], settings["turbulence_size"]
    drift = tuple(speed * lifetime / size for speed in job.settings["wind"])
    return 0, frequencies(job.period / job.fps / lifetime, drift)


@bare_kernel
def _max_air_speed(positions: np.ndarray, vertices: int, gas: Record, winds: np.ndarray) -> float:
    fastest = np.float32(0)
    for i in range(0, vertices, WIDTH):
        for end in range(2):
            air = wind_at(
                gas, winds, load_rows(positions, i)[0], splat(gas.seconds + end / gas.fps)
            )
            fastest = max(fastest, reduce_max(length(air)))
    return float(fastest)


@bare_kernel
def _fill(
    start: int,
    stop: int,
    state: State,
    surface: Surface,
    pressure_shares: np.ndarray,
    uniforms: np.ndarray,
    force_fields: np.ndarray,
    gas: Record,
    winds: np.ndarray,
    blast_wind: np.ndarray,
    records: np.ndarray,
    table: np.ndarray,
) -> None:
    """Fill the columns of `table` for the patches from `start` to `stop`.

    Its own two records come in arrays, which Python hands over far sooner than a bare record.
    """
    uniform, parameters, areas = uniforms[0], records[0], surface.area_vectors
    if parameters.air_density or parameters.pressure:
        x, moves = state.positions, state.displacements
        update_area_vectors(start, stop, surface, x, moves, parameters.halfway)
    h, per_mass, now = parameters.h, splat(parameters.per_mass), splat(parameters.start)
    for i in range(surface.starts[start, 0], surface.starts[stop, 0], WIDTH):
        dx, inverse_mass = load_rows(state.displacements, i)
        velocity, area, wind = dx * (1 / h), load_rows(areas, i)[0], triple(uniform.wind)
        position = load_rows(state.positions, i)[0] + velocity * (0.5 * parameters.seconds)
        acceleration = forces.acceleration(
            uniform, force_fields, position, velocity, now, per_mass, splat(parameters.radius)
        )
        acceleration += area * (inverse_mass * parameters.pressure * load(pressure_shares, 0, i))
        if uniform.charge != 0:
            # The mean over the step of a steady rotation, which keeps the speed.
            axis = forces.gyrofrequency(uniform, per_mass) * (0.5 * parameters.seconds)
            deflection = cross(velocity + cross(velocity, axis), axis)
            acceleration += deflection * ((2 / parameters.seconds) / (1.0 + dot(axis, axis)))
        if parameters.gusts > 0:
            # Gusts blow along with the wind, and so run over grass and along a flag.
            local = (position - triple(parameters.gust_drift) * now) * (1 / uniform.turbulence_size)
            time = now * (1 / uniform.turbulence_time)
            gust = turbulence_at(
                local + triple(uniform.turbulence_shift), time, parameters.gust_rates
            ) * (length(wind) * parameters.gusts)
            wind, acceleration = wind + gust, acceleration + gust * (per_mass * uniform.drag)
        if gas.strength:
            gust = wind_at(gas, winds, position, now)
            wind, acceleration = wind + gust, acceleration + gust * (per_mass * uniform.drag)
        if len(blast_wind):
            gust = load_vec(blast_wind, 0, i)
            wind, acceleration = wind + gust, acceleration + gust * (per_mass * uniform.drag)

        fluid_drag = (
            where(position.z < uniform.fluid_level, uniform.fluid_drag, 0.0)
            if uniform.fluid_density > 0
            else splat(0.0)
        )
        drag = (fluid_drag + (uniform.drag + parameters.field_drag)) * per_mass
        if parameters.dampers:
            # Their force stands for the whole step, so this much of it has to be implicit.
            slowing, stiffness = fields.resistance(force_fields, position, length(velocity), now)
            implicit = abs(slowing) + abs(stiffness) * parameters.seconds
            drag += implicit * (per_mass * abs(uniform.field_weight))
        air = length(wind - velocity) * length(area) * inverse_mass * (0.5 * parameters.air_density)
        acceleration += velocity * drag + wind * (air * _SKIN_DRAG)
        drag, normal_drag = (drag + air * _SKIN_DRAG) * h, air * (_NORMAL_DRAG * h)
        # Taken implicitly, drag can be of any strength.
        scale = where(
            inverse_mass > 0.0, splat(1.0) if parameters.explicit else 1.0 / (1.0 + drag), 0.0
        )
        store(table, ACCELERATION, i, acceleration * (scale * (h * h)))
        store(table, DRAG, i, drag * scale)
        store(table, FACE_DRAG, i, unit(area) * sqrt(normal_drag / (1.0 + normal_drag)))
        store(table, WIND, i, wind * h)
