"""Generates the gestures that the figure makes on the spot. Times are in seconds."""

from __future__ import annotations

import numpy as np

from .body import Controls
from .easing import keyed, ramp, swing

BREATH = 3.0
WAVE, WAVING = 5.0, (0.85, 4.05)
JUMP, JUMPING = 3.0, (0.75, 2.0)


def standing(times: np.ndarray, period: float = BREATH) -> Controls:
    """Return one breath and a slight shift of weight each period, from rest to rest."""
    controls, phase = Controls(len(times)), times / period
    breath, shift = (1 - swing(phase)) / 2, swing(phase, 0.25)
    controls.position[:, 0], controls.position[:, 1] = 0.007 * shift, -0.004 * breath
    controls.pelvis[:, 1] = -0.4 * shift
    controls.chest[:, 0], controls.chest[:, 1] = -1.3 * breath, -0.4 * shift
    controls.head[:, 0], controls.head[:, 2] = -0.8 * breath, 3 * shift
    controls.arm[..., 1] = controls.elbow[:] = 1.2 * breath[:, None]
    return controls


def waving(times: np.ndarray) -> Controls:
    controls = standing(times, WAVE)
    # The elbow leads on the way up and trails on the way down.
    bent = ramp(times, 0.3, 0.85) - ramp(times, 4.15, 4.8)
    raised = ramp(times, 0.35, 1.0) - ramp(times, 3.95, 4.65)
    beating, beat = ramp(times, 0.7, 1.1) - ramp(times, 3.7, 4.1), 2 * times
    controls.arm[:, 1] += np.outer(raised, (12, 78, 84))
    controls.arm[:, 1, 1] += 5 * beating * swing(beat, -0.06)
    controls.elbow[:, 1] += 66 * bent + 21 * beating * swing(beat)
    controls.wrist[:, 1, 0] += 12 * raised - 22 * bent
    controls.wrist[:, 1, 1] += 16 * beating * swing(beat, 0.14)
    controls.position[:, 0] += 0.012 * raised
    controls.chest += np.outer(raised, (-1, 3, -3))
    controls.chest[:, 1] -= 0.4 * beating * swing(beat)
    controls.head += np.outer(raised, (-3, -3, -4))
    return controls


def jumping(times: np.ndarray) -> Controls:
    controls = standing(times, JUMP)
    leaves, flight, on_toes, push = 1.2, 0.46, 0.07, 0.24
    lands, speed, gravity = leaves + flight, 9.81 * flight / 2, 9.81
    # Pushing off and landing mirror each other: half a cosine's rise that meets the flight's speed.
    aloft = np.abs(times - (leaves + lands) / 2)
    low, pushed = on_toes - 2 * speed * push / np.pi, np.clip((aloft - flight / 2) / push, 0, 1)
    arc = gravity / 2 * np.maximum((flight / 2) ** 2 - aloft**2, 0)
    crouch = ramp(times, 0.45, leaves - push) - ramp(times, lands + push, 2.6)
    height = (on_toes + (low - on_toes) * np.sin(np.pi / 2 * pushed)) * crouch + arc
    folded = keyed({0.45: 0, 0.93: 1, 1.22: 0.03, 1.55: 0.08, 1.95: 0.8, 2.65: 0}, times)
    controls.position[:, 2] = height
    controls.position[:, 1] += 0.13 * folded
    controls.pelvis[:, 0] += 30 * folded
    controls.chest[:, 0] += 42 * folded
    controls.head[:, 0] += 14 * folded
    pitch = {1.06: 0, leaves: 42, 1.32: 48, 1.55: 44, lands: 40, 1.76: 0}
    controls.foot_pitch[:] = keyed(pitch, times)[:, None]
    controls.foot[..., 2] = 1.12 * arc[:, None]
    controls.foot_free[:] = (arc / (gravity / 8 * flight**2))[:, None]
    arms = {0.4: 0, 0.88: -42, 1.32: 125, 1.66: 50, 1.95: 58, 2.5: -5, 2.85: 0}
    controls.arm[..., 0] += keyed(arms, times)[:, None]
    controls.arm[..., 1] += keyed({0.5: 0, 1.1: 6, 1.6: 20, 2.6: 0}, times)[:, None]
    elbows = {0.45: 0, 0.95: 4, 1.22: 50, 1.45: 22, 2.0: 38, 2.75: 0}
    controls.elbow += keyed(elbows, times)[:, None]
    return controls
