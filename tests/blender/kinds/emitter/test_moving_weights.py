"""Births follow a Density group whose weights change."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.core.base.job import Chunk, Job
from procanim_addon.core.solvers.emitter import settings as names
from procanim_addon.core.solvers.emitter.solver import Solver
from procanim_addon.core.solvers.emitter.sources import Source
from support.helpers import empty, key
from support.mesh_rig import mesh, sample


def strip():
    """Add a strip of four metres along X, all in the group "Density"."""
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=40, y_subdivisions=2, size=4)
    obj = bpy.context.object
    obj.scale.y = 0.01
    obj.vertex_groups.new(name="Density").add(range(len(obj.data.vertices)), 1, "REPLACE")
    return obj


def swept(start, end, frames):
    """Return a strip with weight only near an empty that goes along it."""
    obj, target = strip(), empty()
    driver = target.driver_add("location", 0).driver
    driver.expression = f"{start} + (frame - 1) * {(end - start) / (frames - 1)}"
    near = obj.modifiers.new("Near", "VERTEX_WEIGHT_PROXIMITY")
    near.vertex_group, near.target = "Density", target
    near.proximity_mode, near.min_dist, near.max_dist = "GEOMETRY", 0.3, 0.1
    return obj


def dust(obj, **settings):
    still = {"velocity": (0, 0, 0), "gravity": (0, 0, 0), "normal_speed": 0, "lifetime": 9}
    return api.add("emitter", source_object=obj, density_group="Density", **still | settings)


@pytest.mark.parametrize("source", ["faces", "vertices"])
def test_each_is_born_where_the_weights_are_at_its_birth(scene, source):
    """They arrive after the first frame, and leave before the last."""
    obj = dust(swept(-4, 4, 17), source=source, rate=4800, burst=50, burst_interval=0.2)
    api.bake(obj, frames=(1, 17))
    last = api.read_frame(obj, 17)
    weights_at = 4 - last["age"] * 24 * 0.5
    missed = last["position"][:, 0] - weights_at
    assert np.abs(missed).max() < 0.55
    assert abs(missed[np.abs(weights_at) < 1.5].mean()) < 0.02
    assert 1800 < len(missed) < 2100  # Of 3,400 if the weights had always been there.


def test_a_solver_that_resumes_gives_the_same_births(scene):
    job, chunks = sample(dust(swept(-4, 4, 17), source="faces", rate=480), 1, 17)
    whole, resumed = Solver(job, chunks[0]), Solver(job, chunks[0])
    for frame in range(1, 17):
        if frame == 10:
            resumed.restore({name: array.copy() for name, array in whole.state().items()})
        for solver in (whole, resumed)[: 1 + (frame >= 10)]:
            solver.advance(frame, chunks[job.chunk_index(frame)])
    assert whole.outputs()["points"].tobytes() == resumed.outputs()["points"].tobytes()


def test_between_samples_the_weights_are_blended():
    settings = {"source": "vertices", "seed": 0, "preroll": 0}
    static = {names.MESH_VERTICES: np.eye(3, dtype=np.float32), names.MESH_WEIGHTS: np.ones(3)}
    job, weights = Job("emitter", 1, settings, 24, 1, 2, static), np.zeros((5, 3), np.float32)
    weights[0, 0], weights[1, 1] = 1, 0.5
    source = Source(job)
    arrays = {names.MATRIX: np.tile(np.eye(4), (5, 1, 1)), names.MESH_WEIGHTS: weights}
    source.prepare(Chunk(job, 0, arrays), 1)
    points = source.sample(np.arange(20_000, dtype=np.uint32), np.full(20_000, 1 / 8)).positions
    np.testing.assert_allclose(points.mean(axis=1), (2 / 3, 1 / 3, 0), atol=0.01)
    assert source.is_emitting(np.array([0, 0.49, 0.5, 1])).tolist() == [True, True, False, False]


def test_weights_that_follow_blenders_physics_are_recorded(scene):
    obj = swept(-1, 1, 9)
    target, ball = obj.modifiers["Near"].target, mesh(location=(0, 0, 50))
    bpy.ops.rigidbody.object_add()
    target.constraints.new("COPY_SCALE").target = ball
    job, chunks = sample(dust(obj, source="faces"), 1, 9)
    weights = chunks[0].arrays[names.MESH_WEIGHTS]
    middles = weights @ job.static[names.MESH_VERTICES][:, 0] / weights.sum(axis=1)
    np.testing.assert_allclose(middles, np.linspace(-1, 1, 33), atol=0.02)


def test_steady_weights_are_not_sent_again_and_an_empty_group_is_still_refused(scene):
    obj = strip()
    wave = obj.modifiers.new("Wave", "WAVE")
    key(wave, "height", 1, 0.5)
    emitter = dust(obj, source="faces")
    arrays = sample(emitter, 1, 3).chunks[0].arrays
    assert (names.MESH_VERTICES in arrays, names.MESH_WEIGHTS in arrays) == (True, False)
    obj.vertex_groups["Density"].remove(range(len(obj.data.vertices)))
    with pytest.raises(api.InputError, match="has no weight"):
        sample(emitter, 1, 3)
