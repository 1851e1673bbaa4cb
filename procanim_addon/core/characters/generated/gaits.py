"""Walking and running along a track, from footprints.

A foot's phase is 0 as it lands and 1 as it lands again. The trunk goes by the left foot's.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .. import quaternions
from .body import BACK, LEFT, SIGNS, STANCE, Controls
from .easing import Keys, keyed, swing


@dataclass(frozen=True)
class Gait:
    """The parameters of one gait cycle, in metres, seconds and degrees."""

    speed: float
    period: float  # Seconds for two steps.
    level: float  # A phase at which the foot is flat on the floor. Its keys run a cycle from here.
    under: float  # The phase at which the pelvis passes over the footprint.
    width: float  # Of a footprint from the middle of the track.
    travel: Keys  # The fraction of the way to the next footprint.
    lift: Keys
    pitch: Keys
    free: Keys
    drop: float  # Of the pelvis, on average.
    bob: float
    lowest: float  # The phase of that.
    surge: float  # How far the pelvis gains and loses on its mean pace.
    sway: float
    lean: float
    hip_twist: float
    hip_drop: float
    chest_twist: float
    arm: tuple[float, float, float]  # The mean pose.
    arm_swing: float
    arm_back: float  # The phase at which the arm on the same side is farthest back.
    elbow: float
    elbow_swing: float


# fmt: off
WALK = Gait(
    speed=1.28, period=13 / 12, level=0.2, under=0.251, width=0.065,
    travel={0.58: 0, 0.62: 0.021, 0.66: 0.078, 0.72: 0.235, 0.8: 0.527, 0.88: 0.829, 0.94: 0.941,
            1.0: 1},
    lift={0.58: 0, 0.62: 0.022, 0.69: 0.066, 0.76: 0.043, 0.84: 0.008, 0.92: 0.01, 1.0: 0},
    pitch={0.27: 0, 0.4: 2, 0.46: 7.5, 0.52: 23, 0.58: 51, 0.66: 73, 0.8: 24, 0.9: -11, 0.98: -21,
           1.11: 0},
    free={0.58: 0, 0.7: 1, 0.85: 1, 1.0: 0},
    drop=0.023, bob=0.018, lowest=0.02, surge=0.011, sway=0.02, lean=3.0,
    hip_twist=5.0, hip_drop=3.5, chest_twist=4.0,
    arm=(-1, 1, 0), arm_swing=17.0, arm_back=0.02, elbow=11.0, elbow_swing=12.0,
)
RUN = Gait(
    speed=3.1, period=0.75, level=0.1, under=0.127, width=0.045,
    travel={0.33: 0, 0.42: 0.026, 0.55: 0.156, 0.7: 0.455, 0.85: 0.817, 0.93: 0.954, 1.0: 1},
    lift={0.33: 0, 0.44: 0.09, 0.58: 0.22, 0.74: 0.11, 0.86: 0.04, 0.93: 0.025, 1.0: 0},
    pitch={0.13: 0, 0.23: 11, 0.33: 55, 0.44: 86, 0.56: 95, 0.74: 52, 0.88: 1, 0.97: -14, 1.06: 0},
    free={0.33: 0, 0.45: 1, 0.88: 1, 1.0: 0},
    drop=0.049, bob=0.029, lowest=0.125, surge=0.0, sway=0.01, lean=10.5,
    hip_twist=4.0, hip_drop=3.5, chest_twist=11.0,
    arm=(-14, 4, -1), arm_swing=28.0, arm_back=-0.1, elbow=82.0, elbow_swing=13.0,
)
# fmt: on


class Track:
    """Where the figure is at each phase.

    `pace` has keys of its fraction of the gait's speed, and `turning` of the degrees that it turns
    left in a cycle.
    """

    def __init__(self, gait: Gait, cycles: float, pace: Keys, turning: Keys) -> None:
        self.pace, self.turning, step = pace, turning, 0.005
        self._phases = np.arange(-2, cycles + 2, step)
        middles = self._phases - step / 2
        self._headings = np.cumsum(keyed(turning, middles)) * step
        ahead = quaternions.rotate(quaternions.yaw(np.radians(self._headings)), -BACK)
        lengths = keyed(pace, middles) * gait.speed * gait.period * step
        self._positions = np.cumsum(ahead * lengths[:, None], axis=0)
        self._positions -= self.position(np.zeros(1))

    def heading(self, phase: np.ndarray) -> np.ndarray:
        return np.interp(phase, self._phases, self._headings)

    def position(self, phase: np.ndarray, aside: np.ndarray | float = 0.0) -> np.ndarray:
        middle = np.stack([np.interp(phase, self._phases, x) for x in self._positions.T], axis=-1)
        leftward = quaternions.rotate(quaternions.yaw(np.radians(self.heading(phase))), LEFT)
        return middle + leftward * np.asarray(aside)[..., None]


def locomotion(gait: Gait, track: Track, phase: np.ndarray) -> Controls:
    """Return the controls for a gait along a track, at these phases."""
    controls = Controls(len(phase))
    _step(controls, gait, track, phase)
    _carry_trunk(controls, gait, track, phase)
    _swing_arms(controls, gait, track, phase)
    return controls


_LAGS = np.array([0.0, 0.5])


def _step(controls: Controls, gait: Gait, track: Track, phase: np.ndarray) -> None:
    cycle = np.floor(phase[:, None] - _LAGS - gait.level)
    own = phase[:, None] - _LAGS - cycle
    passing = np.stack([cycle, cycle + 1]) + _LAGS + gait.under
    width = STANCE + (gait.width - STANCE) * keyed(track.pace, passing)
    (last, coming), headings = track.position(passing, width * SIGNS), track.heading(passing)
    # A short step rocks and lifts less, and one of no length leaves the foot alone.
    stride = np.linalg.norm(coming - last, axis=-1) / (gait.speed * gait.period)
    travel = keyed(gait.travel, own)
    vigour = stride ** (0.3 + 0.4 * travel)
    controls.foot = last + (coming - last) * travel[..., None]
    controls.foot[..., 2] = keyed(gait.lift, own) * stride**0.25
    controls.foot_heading = headings[0] + (headings[1] - headings[0]) * travel
    controls.foot_pitch = keyed(gait.pitch, own) * vigour
    controls.foot_free = keyed(gait.free, own) * vigour


def _carry_trunk(controls: Controls, gait: Gait, track: Track, phase: np.ndarray) -> None:
    pace = keyed(track.pace, phase)
    # The weight goes onto one foot before the first step, and stays there through the last.
    stepping = np.maximum(keyed(track.pace, phase + 0.45), keyed(track.pace, phase - 0.45))
    speeding_up = keyed(track.pace, phase + 0.3) - keyed(track.pace, phase - 0.1)
    inward = gait.speed * pace * np.radians(keyed(track.turning, phase)) / gait.period / 9.81
    bank = 0.7 * np.degrees(np.arctan(inward))
    over_left = swing(phase, gait.under + 0.03) * stepping
    bob = swing(2 * phase, 2 * gait.lowest) * pace
    surge = gait.surge / (gait.speed * gait.period) * swing(2 * phase, 2 * gait.lowest + 0.25)

    controls.position = track.position(
        phase + surge, gait.sway * over_left * (2 - pace) + 0.6 * inward
    )
    controls.position[:, 2] = -gait.drop * pace - gait.bob * bob
    controls.heading = track.heading(phase)
    # It falls into its first steps, and hangs back from its last.
    gained = keyed(track.pace, phase + 0.15) - keyed(track.pace, phase - 0.5)
    ahead = quaternions.rotate(quaternions.yaw(np.radians(controls.heading)), -BACK)
    controls.position += 0.045 * gained[:, None] * ahead
    lean = gait.lean * pace + 4 * speeding_up
    # The hip of the free leg drops as the other takes the weight.
    hip_drop = gait.hip_drop * (0.8 * swing(phase, 0.16) + 0.2 * swing(3 * phase, 0.42)) * pace
    twist = -gait.hip_twist * swing(phase, gait.arm_back - 0.02) * pace
    controls.pelvis = np.column_stack([lean + 0.6 * bob, bank - hip_drop, twist])
    looking = track.heading(phase + 0.45) - controls.heading
    twist = gait.chest_twist * swing(phase, gait.arm_back) * pace
    nod = swing(2 * phase, 2 * gait.lowest + 0.15) * pace * gait.bob / 0.02
    controls.chest = np.column_stack([lean + 0.7 * nod, bank + over_left, twist + 0.3 * looking])
    controls.head = np.column_stack([0.4 * lean - 0.5 * nod, 0.5 * bank, 0.15 * twist + looking])


def _swing_arms(controls: Controls, gait: Gait, track: Track, phase: np.ndarray) -> None:
    """Swing the arms, with each joint trailing the one above it."""
    pace = keyed(track.pace, phase - 0.1)[:, None]
    upper, fore, hand = (
        -swing(phase[:, None] - _LAGS, gait.arm_back + late) for late in (0, 0.05, 0.14)
    )
    swung = np.stack([gait.arm_swing * upper, -2 * upper, -0.35 * gait.arm_swing * fore], axis=-1)
    controls.arm = (swung + gait.arm) * pace[..., None]
    # An elbow bends sharply in front and stays long behind.
    controls.elbow = (gait.elbow + gait.elbow_swing * (fore + 0.3 * (fore**2 - 0.5))) * pace
    controls.wrist[..., 1] = 6 * hand * pace
