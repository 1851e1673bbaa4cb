"""Smoke, which has no points, in the tools that every simulation shares."""

from pathlib import Path

import bpy
import numpy as np
import pytest

from procanim_addon import api, cli
from procanim_addon.blender.bake.jobs import sampler
from procanim_addon.blender.usd.library import pxr
from procanim_addon.core.cache import voxel_rows
from procanim_addon.core.solvers import live_settings
from procanim_addon.core.solvers.registry import KINDS
from support.helpers import assert_plays, camera, reopen, save
from support.simulation_cases import CASES

FRAMES = 6


@pytest.fixture
def gas(shot):
    bpy.context.scene.frame_end = FRAMES
    return CASES["smoke"].build()


def test_its_updraught_lifts_particles(gas):
    still = {"rate": 0, "velocity": (0, 0, 0), "gravity": (0, 0, 0), "drag": 20}
    dust = api.add("emitter", burst=1, gas=gas, **still)
    dust.location.z = 1.6
    api.bake()
    start, end = (api.read_frame(dust, frame)["position"][0] for frame in (1, FRAMES))
    assert end[2] - start[2] > 0.02


def test_a_usd_has_every_grid(gas):
    api.bake(gas)
    (file,) = api.publish(gas, play=True)
    stage = pxr.Usd.Stage.Open(str(file))
    assert [prim.GetName() for prim in stage.GetPrimAtPath("/Sim").GetChildren()] == ["Volume"]
    fields = pxr.UsdVol.Volume(stage.GetPrimAtPath("/Sim/Volume")).GetFieldPaths()
    assert set(fields) == {"density", "temperature", "flame", "color", "velocity"}
    asset = pxr.UsdVol.OpenVDBAsset(stage.GetPrimAtPath(fields["color"]))
    rows = voxel_rows.read(Path(asset.GetFilePathAttr().Get(FRAMES).resolvedPath), 293)
    np.testing.assert_allclose(rows["color"][rows["density"].argmax()], (1, 0.5, 0.2), atol=0.02)
    assert_plays(gas, FRAMES)


@pytest.mark.one_bpy
def test_the_command_line_bakes_and_packs_it(gas, shot, tmp_path):
    save()
    assert not cli.main(["bake", str(shot), "--set", "Sim.soot=2"])
    assert not cli.main(["pack", str(shot), "-o", str(tmp_path / "farm")])
    reopen(tmp_path / "farm" / shot.name)
    packed = bpy.data.objects["Sim"]
    assert api.settings(packed)["soot"] == 2
    assert api.status(packed).folder.is_relative_to(tmp_path / "farm")
    assert_plays(packed, FRAMES)


@pytest.mark.exhaustive
def test_a_wedge_varies_a_source(gas, tmp_path):
    camera((0, -20, 1.5), (32, 32), 5)
    bpy.context.scene.render.engine = "CYCLES"
    wedge = api.wedge({"Input.fuel": [0, 2]}, tmp_path / "wedge", frames=(FRAMES, FRAMES))
    assert [variant.error for variant in wedge.variants] == ["", ""]
    pictures = [variant.picture for variant in wedge.variants]
    cold, burning = (np.reshape(bpy.data.images.load(str(p)).pixels, (-1, 4)) for p in pictures)
    assert burning[:, 0].max() > cold[:, 0].max() + 0.2


def test_a_preview_of_a_large_domain_still_resolves_the_source(gas):
    def lowered(**settings):
        api.update(gas, **settings)
        with sampler(gas) as sample:
            return live_settings.lowered(KINDS["smoke"], sample.job(1, FRAMES))

    assert lowered(resolution=200, upres=3) == {"resolution": 32, "upres": 1}
    gas.scale = (10, 10, 10)  # Six cells across its source of 1.6 m.
    assert lowered(resolution=1000, upres=1) == {"resolution": 300}
    assert lowered(adaptive=False) == {"resolution": 32}


def test_a_preset_fits_into_the_artists_own_box(shot):
    bpy.ops.mesh.primitive_cube_add(size=3.2, location=(10, 0, 5))
    gas = api.add("smoke", obj=bpy.context.object, preset="dry_ice")
    (ice,), (drum,) = api.sources(gas), api.colliders()
    bpy.context.view_layer.update()
    assert drum.location[:2] == ice.location[:2] == pytest.approx((10, 0))
    assert drum.location.z - drum.dimensions.z / 2 == pytest.approx(3.4, abs=1e-4)
    assert ice.location.z == pytest.approx(3.4 + drum.dimensions.z, abs=0.06)
