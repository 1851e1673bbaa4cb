"""Image, checker and noise textures that match Blender's. Points are (3 or more, n)."""

from __future__ import annotations

import itertools

import numpy as np

#: To the next texel along, the next up, and both.
_STEPS = np.array([(1, 0), (0, 1), (1, 1)])[..., None]


def image(pixels: np.ndarray, point: np.ndarray, closest: bool, extension: str) -> np.ndarray:
    """Return linear RGBA (4, n) from `pixels`, which are float, or else bytes in sRGB."""
    size = np.array(pixels.shape[1::-1])[:, None]

    def texel(at: np.ndarray) -> np.ndarray:
        if extension == "MIRROR":
            at = np.minimum(at % (2 * size), (-1 - at) % (2 * size))
        x, y = at % size if extension == "REPEAT" else at.clip(0, size - 1)
        return pixels[y, x].T.astype(np.float32)

    at = np.nan_to_num(point[:2]).clip(-1e6, 1e6) * size - (0 if closest else 0.5)
    low = np.floor(at).astype(np.int64)
    colour = texel(low)
    if not closest:
        across, up = (at - low).astype(np.float32)
        right, above, both = (texel(low + step) for step in _STEPS)
        below, above = colour + (right - colour) * across, above + (both - above) * across
        colour = below + (above - below) * up
    if pixels.dtype == np.uint8:  # Like Cycles, it blends the bytes first.
        colour = colour / np.float32(255)
        rgb = colour[:3]
        colour[:3] = np.where(rgb < 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    if extension == "CLIP":
        colour = colour * ((point[:2] >= 0) & (point[:2] <= 1)).all(axis=0)
    return colour


def checker(point: np.ndarray) -> np.ndarray:
    """Return 1 in the cells that have the first colour. The nudge is Blender's."""
    cells = np.floor((point[:3] + np.float32(1e-6)) * np.float32(0.999999)).astype(np.int64)
    return (cells.sum(axis=0) % 2).astype(np.float32)


def _hash(*words: np.ndarray) -> np.ndarray:
    """Hash up to three uint32 with the final mix of Jenkins's lookup3."""
    start = np.full(len(words[0]), 0xDEADBEEF + 4 * len(words) + 13, np.uint32)
    state = [start + word for word in words] + [start] * (3 - len(words))
    for step, bits in enumerate((14, 11, 25, 16, 4, 14, 24)):
        other = state[(step + 1) % 3]
        turned = other << np.uint32(bits) | other >> np.uint32(32 - bits)
        state[(step + 2) % 3] = (state[(step + 2) % 3] ^ other) - turned
    return state[2]


def perlin(point: np.ndarray) -> np.ndarray:
    """Return improved Perlin noise, from about -1 to 1."""
    cell = np.floor(point[:3])
    inner, cell = (point[:3] - cell).astype(np.float32), cell.astype(np.int64)
    fade = inner**3 * (inner * (inner * 6 - 15) + 10)
    total = np.zeros(point.shape[1], np.float32)
    for corner in itertools.product((0, 1), repeat=3):
        step = np.array(corner, np.int8)[:, None]
        code, (x, y, z) = _hash(*(cell + step).astype(np.uint32)) & 15, inner - step
        u, v = np.where(code < 8, x, y), np.where(code < 4, y, np.where(code | 2 == 14, x, z))
        slope = np.where(code & 1, -u, u) + np.where(code & 2, -v, v)
        total += slope * np.where(step, fade, 1 - fade).prod(axis=0)
    return total * np.float32(0.982)


def fractal(point: np.ndarray, detail: float, roughness: float, lacunarity: float) -> np.ndarray:
    """Return normalised fBm, from 0 to 1. A fraction of `detail` fades the last octave in."""
    total, weight, results = np.float32(0), 0.0, []
    for octave in range(int(np.ceil(detail)) + 1):
        total = total + perlin(point * lacunarity**octave) * roughness**octave
        weight += roughness**octave
        results.append(0.5 + 0.5 * total / weight)
    return results[int(detail)] + (results[-1] - results[int(detail)]) * (detail % 1)


def _offset(seed: int) -> np.ndarray:
    """Return the shift by which Blender makes one noise differ from another."""
    words = np.array([[seed] * 3, range(3)], np.float32).view(np.uint32)
    return (100 + 100 * (_hash(*words) / 0xFFFFFFFF)).astype(np.float32)[:, None]


def noise(point: np.ndarray, distortion: float, channels: int, **shape: float) -> list[np.ndarray]:
    """Return the first `channels` of the Noise Texture's colour, in three dimensions."""
    point = point[:3]
    if distortion:
        point = point + distortion * np.array([perlin(point + _offset(seed)) for seed in range(3)])
    return [fractal(point + shift, **shape) for shift in (0, _offset(3), _offset(4))[:channels]]
