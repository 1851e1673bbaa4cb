"""Generated hair, as arrays and as Blender objects."""

import numpy as np

HEAD_RADIUS = 0.09


def bob(count, points=12, length=0.22, seed=0):
    """Return (count, points, 3): hair that rises from a ball at the origin and lies down on it."""
    random = np.random.default_rng(seed)
    polar = np.arccos(random.uniform(-0.1, 0.995, count))
    around = random.uniform(-0.7, np.pi + 0.7, count)  # The face is toward -Y.
    along = np.linspace(0, 1, points) * (length - 0.09 * polar[:, None])
    lift = (0.004 + 0.012 * (1.7 - polar[:, None])) * (1 - np.exp(-along / 0.015))
    radius = HEAD_RADIUS + lift
    angle = polar[:, None] + along / (HEAD_RADIUS + 0.01)
    on_head = np.minimum(angle, np.maximum(polar[:, None], np.pi / 2))
    out, up = radius * np.sin(on_head), radius * np.cos(on_head) - (angle - on_head) * 0.1
    return np.stack([out * np.cos(around)[:, None], out * np.sin(around)[:, None], up], axis=2)


def hair_object(name, strands):
    import bpy

    data = bpy.data.hair_curves.new(name)
    data.add_curves([len(strand) for strand in strands])
    data.attributes["position"].data.foreach_set("vector", np.vstack(strands).astype("f4").ravel())
    obj = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(obj)
    return obj


def hair_points(obj, frame):
    """Return the world positions of the points of evaluated hair."""
    import bpy

    bpy.context.scene.frame_set(frame)
    shown = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    points, matrix = np.zeros((len(shown.data.points), 3), "f4"), np.array(shown.matrix_world)
    shown.data.attributes["position"].data.foreach_get("vector", points.ravel())
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def segment_lengths(strands):
    return np.linalg.norm(np.diff(strands, axis=-2), axis=-1)


def bends(strands):
    """Return the angle in degrees at each inner point."""
    along = np.diff(strands, axis=-2) / segment_lengths(strands)[..., None]
    return np.degrees(np.arccos(np.sum(along[..., 1:, :] * along[..., :-1, :], -1).clip(-1, 1)))
