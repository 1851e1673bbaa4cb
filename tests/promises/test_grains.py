"""Grains keep the promises too, with the contacts that they remember from step to step."""

from dataclasses import replace

import bpy
import numpy as np
import pytest

from procanim_addon import api
from support.helpers import empty, frame_files, mesh_object, reopen, save
from support.promise_rig import differing, half_bake, sim
from support.simulation_cases import CASES

_CORNERS = np.array([(x, y, z) for x in (-0.3, 0.3) for y in (-0.3, 0.3) for z in (0, 0.6)])
_FACES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]


def block_of_sand(shift=(0, 0, 0), ploughed=False, **settings):
    """Return a block of grains that slumps on a floor. Lengths are in metres at any Unit Scale."""
    unit = bpy.context.scene.unit_settings.scale_length
    block = mesh_object("Sim", _CORNERS / unit, faces=_FACES)
    block.location = np.divide(shift, unit)
    api.add_collider(empty("Floor", {1: np.divide(shift, unit)}), shape="plane", endless=True)
    if ploughed:
        api.add_collider(empty("Plough", {1: (-1.4, 0, 0.8), 40: (0, 0, 0.8)}), shape="box")
    api.update(api.fill_with_grains(block), **{"radius": 0.025} | settings)
    return block


@pytest.fixture
def case(scene):
    pouring = {"radius": 0.02, "rate": 200, "cohesion": 0.02, "ploughed": True}
    return replace(CASES["emitter"], build=block_of_sand, large=pouring)


def test_resume_in_another_session_on_other_threads(large, unbroken, shot, monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    half_bake(large)
    save()
    reopen(shot)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")
    api.bake(sim(), resume=True)
    assert not differing(frame_files(sim()), unbroken)


@pytest.mark.one_bpy
def test_a_heap_does_not_depend_on_frame_rate_unit_scale_or_position(scene):
    def heap(fps=24, unit=1, shift=(0, 0, 0)):
        """Return the count, mean height and mean spread of the grains after a second."""
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        scene = bpy.context.scene
        scene.render.fps, scene.frame_end, scene.unit_settings.scale_length = fps, 1 + fps, unit
        api.bake(block := block_of_sand(shift))
        positions = api.read_frame(block, 1 + fps)["position"] * unit - shift
        return len(positions), positions[:, 2].mean(), np.hypot(*positions[:, :2].T).mean()

    usual = heap()
    assert 0.05 < usual[1] < 0.2  # It starts at 0.3, and a puddle would be at 0.025.
    for change in ({"fps": 60}, {"unit": 0.01}, {"shift": (1000, -1000, 1000)}):
        assert heap(**change) == pytest.approx(usual, 0.05), change
