"""What each kind declares, and how its result type writes and reads a bake."""

import json

import numpy as np
import pytest

from procanim_addon.core.cache import bake_folder
from procanim_addon.core.cache.bake_folder import Bake
from procanim_addon.core.cache.manifest import EditedManifest, Manifest
from procanim_addon.core.solvers import registry
from procanim_addon.core.solvers.kind import Product
from procanim_addon.core.solvers.registry import KINDS


def manifest_of(kind, **settings):
    return Manifest(kind, "", 24.0, 1, 1, settings, "", "")


def test_the_kinds_keep_their_stored_order():
    assert list(KINDS)[:6] == ["flock", "emitter", "springs", "explosion", "snow", "motion"]


@pytest.mark.parametrize("name", KINDS)
def test_a_kind_reads_what_its_settings_can_point_to(name):
    kind = KINDS[name]
    assert kind.name == name
    assert (Product.WIND in kind.reads) == ("gas" in kind.settings)
    assert Product.SURFACE in kind.reads or "colliders" not in kind.settings


@pytest.mark.parametrize(("kind", "is_thinned"), [("flock", True), ("springs", False)])
def test_points_are_thinned_for_the_viewport_but_a_mesh_is_not(
    kind, is_thinned, tmp_path, monkeypatch
):
    monkeypatch.setattr(bake_folder, "PREVIEW_POINTS", 2)
    bake, manifest = Bake(tmp_path), manifest_of(kind)
    position = np.arange(15, dtype="<f4").reshape(5, 3)
    rows = position.view([(axis, "<f4") for axis in "xyz"]).ravel()
    KINDS[kind].result.write_files(bake, 1, {"points": rows})
    KINDS[kind].result.record_frame(bake, manifest, 1, {"points": rows})
    assert bake.frame_path("points_preview", 1).exists() == is_thinned
    np.testing.assert_array_equal(registry.read_frame(bake, manifest, 1)["position"], position)


def test_an_output_that_would_be_neither_copied_nor_freed_is_refused(tmp_path):
    bake, rows = Bake(tmp_path), np.zeros(1, [(axis, "<f4") for axis in "xyz"])
    with pytest.raises(ValueError, match=r"debris_1\.ply is not a cache file"):
        bake.write_frame(manifest_of("flock"), 1, {"debris": rows})
    with pytest.raises(ValueError, match=r"static_seams\.ply is not a cache file"):
        bake.write_statics(manifest_of("springs"), {"seams": rows})
    assert not list(tmp_path.iterdir())


def test_a_manifests_settings_are_checked_against_its_kinds(tmp_path):
    bake = Bake(tmp_path)
    bake.save_manifest(manifest_of("flock", count="many"))
    with pytest.raises(EditedManifest, match="'count' is not valid"):
        registry.read_manifest(bake)
    path = tmp_path / "bake.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"kind": "of_a_later_release"}))
    assert registry.read_manifest(bake).settings == {"count": "many"}
