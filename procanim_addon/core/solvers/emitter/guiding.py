"""Carries the source's particles along a guide, or along Blender's Curve Guide fields."""

from __future__ import annotations

import math

import numpy as np

from ...base.job import Chunk, Job
from ...compute import randomness
from ...compute.jit import bare_kernel
from ...compute.lane_memory import store_where
from ...compute.lanes import WIDTH, bits, load, load_vec, maximum, where
from ...compute.vectors import TINY, Record, triple
from ...physics.colliders import sphere_rows
from ...physics.guides import boarding, layout
from ...physics.guides.layout import FREE, GRIP, HOLD, NEW, PACE, PATH
from ...physics.guides.riding import Ride, advance_marks, decay, follow, ride_during
from ...physics.guides.tubes import Course, Paths
from .emission import FIRST_BURST_KEY
from .layout import AGE, KEY, LIFETIME, LINEAGE, MASS, POSITION

#: At the automatic speed a particle gets to the end in this share of its life, or so many seconds.
_OF_LIFE, _MAX_SECONDS = 0.8, 5.0
#: The first of a burst take this share less, so that it draws out into a stream.
_HEAD_START = 0.4
#: The least automatic radius, in those of a particle; and the share of a tube that grains may fill.
_MIN_WIDTH, _PACKING = 2.0, 0.15
#: The strength of a Curve Guide where its falloff is 1.
_FIELD_GRIP = 8.0
#: The first of the four random streams. The births' are far below.
_STREAMS = 700


class Guiding:
    """Bends the free flights of one step at a time. `rows` are the particles' `layout` rows."""

    def __init__(self, job: Job, first: Chunk, origin: np.ndarray, rows: slice) -> None:
        self._rows, self._by_fields = rows, layout.FIELDS in first.arrays
        settings, paths = job.settings, Paths(first, origin)
        radii = np.maximum(paths.radii, _MIN_WIDTH * settings["radius"])
        if settings.get("collide"):
            seconds = min(_OF_LIFE * settings["lifetime"], _MAX_SECONDS)
            speed = abs(settings["guide_speed"]) or paths.lengths.max() / seconds
            flux = settings["rate"] * 4 / 3 * settings["radius"] ** 3 / _PACKING
            radii = np.maximum(radii, math.sqrt(flux / speed))
        self._course = Course(paths, radii, first, own_lanes=self._by_fields)
        self._ride: Ride | None = None

    def prepare(self, inputs: Chunk, start: float, end: float) -> None:
        """Get ready for the step between two frames."""
        settings = inputs.settings_at((start + end) / 2)
        self._inputs, self._start, self._tubes = inputs, start, self._course.at(inputs, start)
        self._is_automatic = layout.has_automatic_speed(inputs)
        speed = 1.0 if self._is_automatic else settings["guide_speed"]
        twist, strength = settings["guide_twist"], settings["guide_strength"]
        if self._by_fields:
            speed, twist, strength = 1.0, 0.0, settings["field_weight"]
        # One with a short life would have to shoot along the curve, so it lives as long as most.
        is_hurried = self._is_automatic and not self._by_fields and settings["lifetime_random"] > 0
        self._least_life = settings["lifetime"] * is_hurried
        values = {"speed": speed, "strength": strength, "own_lanes": self._by_fields}
        ride = ride_during(self._course, inputs, start, end, twist, **values)
        self._ride = ride if strength > 0 else None

    def keeps(self, particles: np.ndarray, inputs: Chunk, frame: int) -> np.ndarray:
        """Return a mask of the `particles` that a goal has to wait for, as a frame begins."""
        rides, settings = particles[self._rows], inputs.settings_at(frame + 0.5)
        kept = (rides[PATH] == NEW) | boarding.have_an_end_ahead(self._course.paths, rides)
        return kept & (settings["field_weight" if self._by_fields else "guide_strength"] > 0)

    def steer(
        self, particles: np.ndarray, first: int, last: int, block: np.ndarray, forces: Record
    ) -> None:
        """Change the flights that `integrate` has put in `block`."""
        rides = particles[self._rows]
        if not self._ride:
            rides[HOLD, first:last] = 0
            return
        is_flying = block[sphere_rows.END_TIME, : last - first] >= 0
        if len(new := first + np.flatnonzero((rides[PATH, first:last] == NEW) & is_flying)):
            if self._least_life:
                own = new[particles[LINEAGE, new] < 256]
                particles[LIFETIME, own] = np.maximum(particles[LIFETIME, own], self._least_life)
            rides[:, new] = self._board(particles[: KEY + 1, new], self._ride)
        _steer(particles, rides, first, last, block, self._ride, forces, np.empty(WIDTH, np.int32))

    def _board(self, new: np.ndarray, ride: Ride) -> np.ndarray:
        """Return the rows of particles that the guide has not met before."""
        paths, tubes, inputs = self._course.paths, self._tubes, self._inputs
        positions, lifetimes = new[POSITION : POSITION + 3], new[LIFETIME]
        life = np.maximum(lifetimes - np.maximum(new[AGE], 0), 0.2 * lifetimes)
        if self._by_fields:
            path, weight = boarding.strongest_field(paths, tubes, inputs, self._start, positions)
            field = {
                n: v[paths.owners[path]] for n, v in layout.fields_at(inputs, self._start).items()
            }
            rides = boarding.where_they_are(tubes, path, positions)
            share = np.where(field["use_guide_path_add"], weight, 1) / (1 - field["guide_free"])
            rides[PACE] = boarding.distances(tubes, rides) * share / life
            rides[GRIP], rides[PATH, weight == 0] = _FIELD_GRIP * weight**2, FREE
        else:
            keys = np.ascontiguousarray(new[KEY]).view(np.uint32)
            randoms = randomness.uniforms(inputs.job.settings["seed"], keys, _STREAMS, 4)
            path, backward = boarding.share_out(paths, randoms[2]), ride.step["speed"] < 0
            rides = boarding.in_lanes(paths, tubes, path, positions, randoms, backward)
            if self._is_automatic:
                seconds = np.minimum(_OF_LIFE * life, _MAX_SECONDS)
                seconds *= 1 - _HEAD_START * randoms[3] * (keys >= FIRST_BURST_KEY)
                rides[PACE] = boarding.distances(tubes, rides) / seconds
        rides[PATH, new[LINEAGE] >= 256] = FREE  # Children and trails fall away from the stream.
        return rides


@bare_kernel
def _steer(
    particles: np.ndarray,
    rides: np.ndarray,
    first: int,
    last: int,
    block: np.ndarray,
    ride: Ride,
    forces: Record,
    columns: np.ndarray,
) -> None:
    for i in range(first, last, WIDTH):
        j = i - first
        begin, end = load(block, sphere_rows.START_TIME, j), load(block, sphere_rows.END_TIME, j)
        riding = (load(rides, PATH, i) > NEW) & (end > begin)
        if not bits(riding):
            continue
        position = load_vec(block, sphere_rows.START, j)
        velocity = load_vec(block, sphere_rows.START_VELOCITY, j)
        free_end = load_vec(block, sphere_rows.END, j)
        free_velocity = load_vec(block, sphere_rows.END_VELOCITY, j)
        marks = advance_marks(ride, rides, i, riding, position, begin, end, columns)

        # The guide bears the weight and carries the air along. All other forces still push.
        h, drag = maximum((end - begin) * ride.step.h, TINY), forces.drag / load(particles, MASS, i)
        times = drag * h
        felt = where(times < 0.01, 1.0 - 0.5 * times, (1.0 - decay(times)) / times)
        borne = triple(forces.gravity) - velocity * drag
        push = (free_velocity - velocity) / h - borne * felt
        position, velocity = follow(marks, 0.0, position, velocity, push, h)
        fall = triple(forces.gravity) * marks.overrun
        position, velocity = position + fall * (0.5 * marks.overrun), velocity + fall
        position = free_end + (position - free_end) * marks.hold
        velocity = free_velocity + (velocity - free_velocity) * marks.hold
        store_where(block, sphere_rows.END, j, riding, position)
        store_where(block, sphere_rows.END_VELOCITY, j, riding, velocity)
