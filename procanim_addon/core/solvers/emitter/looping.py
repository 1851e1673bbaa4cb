"""Closes an emitter's loop. `laps` has the plan, and docs/methods/loops.md the reasons.

Families that begin in the closing window replay their twins from the lead-in, so they arrive
exactly. Older ones make way for them, and mostly die before the end. The others are steered
and faded onto their twins (see `physics.closing`), and any that has no twin shrinks away.
"""

from __future__ import annotations

import math

import numpy as np

from ...base.errors import ProcAnimError
from ...base.job import Arrays, Job
from ...cache.lead_in import LeadIn
from ...physics.closing import Window
from ...physics.particle_buffer import ParticleBuffer
from . import laps
from .columns import OptionalColumns
from .emission import FIRST_BURST_KEY
from .extras import CONTACTS, Rows
from .layout import AGE, FLIGHT_TIME, ID, KEY, LIFETIME, LINEAGE, POSITION, RADIUS, VELOCITY
from .output import pack
from .particles import is_alive

_POSITION, _VELOCITY = slice(POSITION, POSITION + 3), slice(VELOCITY, VELOCITY + 3)
#: Set in a replayed particle's serial number, since its twin may still be alive.
_REPLAYED = np.uint32(2**30)
#: Added to the lap of a twin that shows beside its own particle.
_OTHER_SLOT = 2**15
#: In metres: with no collider, a cloud that strays further than its width and this is leaving.
_MAX_DRIFT = 1.0
#: In seconds: the least age that a burst which lasts shows, so that it is past any fade-in.
_SWINGING_FROM = 3.0
#: While they are faded, at most this share of the grains may be so many radii deep in another.
_MAX_MERGED, _MERGED_DEPTH = 0.05, 0.5


class Loop:
    """Numbers the laps, keeps the end of the lead-in, and brings the particles back onto that."""

    def __init__(self, job: Job, particles: ParticleBuffer, rows: Rows, is_open: bool) -> None:
        """`is_open` says that there is no collider, goal or guide to hold the particles."""
        self._job, self._particles, self._rows, self._is_open = job, particles, rows, is_open
        self._lap, self._founded = rows[laps.LAP].start, rows[laps.FOUNDED].start
        self._window = Window.of(job, laps.closing_seconds(job), 0.5 if laps.is_steered(job) else 1)
        self._lead_in = LeadIn(job)
        #: A stream on a goal has other slots in each lap, and no set time to die. Its old particles
        #: make way for their twins by size, as they would otherwise slide across the shape.
        self._changes_slots = laps.is_kept_alive(job) and not laps.lasts(job)
        #: The frame that the particles are at.
        self._frame = job.first_frame

    def depart(self, frame: int) -> None:
        """Note the births that have been emitted for a frame, and steer those that need it."""
        self._note_births(frame)
        if frame < self._window.opens or not laps.is_steered(self._job):
            return
        table, twins = self._particles.active, self._twins()
        if CONTACTS in self._rows:
            self._aim_replayed(table)
        own, theirs = self._pairs(table, twins)[:2]
        error = table[: VELOCITY + 3, own] - twins[: VELOCITY + 3, theirs]
        if frame == self._window.opens and self._is_open and len(own):
            _require_near(error[_POSITION], twins[_POSITION, theirs])
        table[_VELOCITY, own] += self._window.kick(frame, error[_POSITION], error[_VELOCITY])

    def arrive(self, frame: int) -> None:
        """Put the young where their twins were, and keep a frame that leads in."""
        self._note_births(frame - 1)
        self._frame, particles, period = frame, self._particles, self._job.period
        if frame > self._window.opens:
            self._replay()
        if self._window.leads_in(frame):
            twins = particles.active[:, is_alive(particles)]
            twins[self._founded] += period
            twins[self._lap] -= twins[self._lap] > 0
            if self._changes_slots:  # Both show for a while, and playback must tell them apart.
                twins[self._lap] += _OTHER_SLOT * ~self._is_young(twins)
            needed = self._is_young(twins) | self._survives(twins, frame + period)
            self._lead_in.keep(frame, {"particles": twins.compress(needed, axis=1)})

    def replayed(self) -> np.ndarray:
        """Return which particles are to stay on their twins' paths in the coming frame."""
        table = self._particles.active
        return self._is_young(table) & (table[self._founded] < self._frame - self._job.frame_start)

    def points(self, origin: np.ndarray, optional: OptionalColumns) -> np.ndarray:
        """Return the frame's rows, with ids that repeat."""
        shown, share = self._particles, self._window.fade(self._frame)[0]
        if share or laps.lasts(self._job):
            table = self._faded() if share else shown.active.copy()
            if CONTACTS in self._rows and laps.lasts(self._job) and self._is_halfway():
                _require_apart(table)
            self._swing_ages(table)
            shown = ParticleBuffer(shown.layout, table.shape[1])
            shown.append(table)
        points = pack(shown, origin, optional, self._rows)
        keys = shown.active[KEY].view(np.uint32)[is_alive(shown)]
        points["id_low"], points["id_high"] = keys & 0xFFFF, keys >> 16
        return points

    def state(self) -> Arrays:
        return {"loop.frame": np.array(self._frame)}

    def restore(self, state: Arrays) -> None:
        self._frame = int(state["loop.frame"])

    def _note_births(self, frame: int) -> None:
        table, since = self._particles.active, frame - self._job.frame_start
        new = np.flatnonzero(np.isnan(table[self._founded]))
        table[self._founded, new], table[self._lap, new] = since, 1 - since // self._job.period
        if laps.lasts(self._job):
            burst = new[table[KEY].view(np.uint32)[new] >= FIRST_BURST_KEY]
            table[self._founded, burst], table[self._lap, burst] = -np.inf, 0

    def _twins(self, ahead: int = 0) -> np.ndarray:
        return self._lead_in.recall(self._frame + ahead - self._job.period)["particles"]

    def _replay(self) -> None:
        particles, twins = self._particles, self._twins()
        young = twins.compress(self._is_young(twins), axis=1)
        young[ID].view(np.uint32)[:] |= _REPLAYED
        if CONTACTS in self._rows:  # A twin's contacts were with other grains.
            own, theirs = self._matches(particles.active, young)
            young[self._rows[CONTACTS]] = 0
            young[self._rows[CONTACTS], theirs] = particles.active[self._rows[CONTACTS], own]
        particles.compact(is_alive(particles) & ~self._is_young(particles.active))
        particles.append(young)

    def _aim_replayed(self, table: np.ndarray) -> None:
        """Give replayed grains the velocity that reaches their twins' next position."""
        replayed, ahead = np.flatnonzero(self.replayed()), self._twins(ahead=1)
        own, theirs = self._matches(table.take(replayed, axis=1), ahead)
        way = ahead[_POSITION, theirs] - table[_POSITION, replayed[own]]
        table[_VELOCITY, replayed[own]] = way * self._job.fps

    def _matches(self, table: np.ndarray, twins: np.ndarray) -> list[np.ndarray]:
        """Return the columns, in each table, of the particles that are in both."""
        names = [
            each[KEY].view(np.uint32).astype(np.int64) << 16 | each[self._lap].astype(int)
            for each in (table, twins)
        ]
        if np.array_equal(*names):
            return [np.arange(len(names[0]))] * 2
        return list(np.intersect1d(names[0], names[1], return_indices=True)[1:])

    def _is_halfway(self) -> bool:
        """Return whether the frame is the middle one of those that are faded."""
        return self._job.last_frame - self._frame == max(self._window.fading // 2, 1)

    def _is_young(self, table: np.ndarray) -> np.ndarray:
        return table[self._founded] >= self._window.opens - self._job.frame_start

    def _survives(self, table: np.ndarray, frame: int) -> np.ndarray:
        """Return which of the particles at a frame may still be alive at the closing frame."""
        if self._changes_slots:
            return table[LIFETIME] > 0
        return table[LIFETIME] - table[AGE] > (self._job.last_frame - frame - 1) / self._job.fps

    def _pairs(self, table: np.ndarray, twins: np.ndarray) -> list[np.ndarray]:
        """Return the columns of the old who survive: the twins in each table, then the others."""
        old = [
            np.flatnonzero(~self._is_young(each) & self._survives(each, self._frame))
            for each in (table, twins)
        ]
        if self._changes_slots:
            return [old[0][:0], old[1][:0], *old]
        found = self._matches(table.take(old[0], axis=1), twins.take(old[1], axis=1))
        both = list(zip(old, found, strict=True))
        return [*(own[at] for own, at in both), *(np.delete(own, at) for own, at in both)]

    def _faded(self) -> np.ndarray:
        """Return the particles with what parts the old from their twins partly faded out."""
        twins, (share, gain) = self._twins(), self._window.fade(self._frame)
        if share == 1:
            return twins
        table = self._particles.active.copy()
        own, theirs, leaving, coming = self._pairs(table, twins)
        error = table[_POSITION, own] - twins[_POSITION, theirs]
        for row in (*range(POSITION, VELOCITY + 3), FLIGHT_TIME, RADIUS):
            table[row, own] += (twins[row, theirs] - table[row, own]) * np.float32(share)
        table[_VELOCITY, own] -= error * np.float32(gain)
        for column, first in self._rows.columns.items():
            rows = slice(first, first + len(column.parts))
            mix = _turned if column.data_type == "QUATERNION" else _mixed
            table[rows, own] = mix(table[rows, own], twins[rows, theirs], share)
        table[RADIUS, leaving] *= math.sqrt(1 - share)  # Together they cover as much as one.
        twins[RADIUS, coming] *= math.sqrt(share)
        return np.hstack([table, twins[:, coming]])

    def _swing_ages(self, table: np.ndarray) -> None:
        """Have the ages of a burst that lasts swing to and fro, so that its look repeats too."""
        job = self._job
        lasting = (table[self._lap] == 0) & (table[LINEAGE] < 256)
        turns = (
            table[LINEAGE, lasting] / 256
            + (job.wrapped(self._frame) - job.frame_start) / job.period
        )
        amplitude = job.period / job.fps / math.tau
        middle = amplitude + _SWINGING_FROM
        ages = middle + amplitude * np.sin(math.tau * turns)
        if laps.is_kept_alive(job):  # A goal holds the share of a life that has passed.
            table[LIFETIME, lasting] *= ages / table[AGE, lasting]
        table[AGE, lasting] = ages


def _mixed(one: np.ndarray, other: np.ndarray, share: float) -> np.ndarray:
    return one + (other - one) * share


def _turned(one: np.ndarray, other: np.ndarray, share: float) -> np.ndarray:
    """Mix quaternions, (4, n), the short way round."""
    mixed = _mixed(one, other * np.copysign(1, (one * other).sum(axis=0)), share)
    return mixed / np.linalg.norm(mixed, axis=0)


def _require_apart(table: np.ndarray) -> None:
    from scipy.spatial import KDTree  # Only here, since it takes a while to load.

    grains = table[:, (table[LIFETIME] > 0) & (table[LINEAGE] < 256)]
    if grains.shape[1] < 2:
        return
    positions, radii = grains[_POSITION].T, grains[RADIUS]
    distance, nearest = (each[:, 1] for each in KDTree(positions).query(positions, 2))
    if np.mean(radii + radii[nearest] - distance > _MERGED_DEPTH * radii) > _MAX_MERGED:
        raise ProcAnimError(
            "its grains change places in its frame range, and could get back only through each "
            "other. Raise preroll until they rest, pour them at a rate with a lifetime of a few "
            "seconds, or turn loop off."
        )


def _require_near(error: np.ndarray, positions: np.ndarray) -> None:
    drift = float(np.linalg.norm(error.mean(axis=1)))
    if drift > 2 * np.linalg.norm(positions.std(axis=1)) + _MAX_DRIFT:
        raise ProcAnimError(
            f"its particles outlive the loop and drift {drift:,.0f} m away in it, so they cannot "
            "come back. Hold them with a collider, or lower lifetime so that they are born again."
        )
