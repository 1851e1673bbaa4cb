"""Follows "Adding a simulation" in docs/architecture.md, with tests/example_kind as the new one."""

import shutil

import pytest

from procanim_addon.blender.kinds import adapters, exporters, panel_hooks
from procanim_addon.core.solvers import result_types
from procanim_addon.core.solvers.registry import KINDS
from support.helpers import ROOT, python

EXAMPLE = ROOT / "tests" / "example_kind"


def test_the_example_has_only_two_folders_and_a_preset():
    files = (path for path in EXAMPLE.rglob("*") if path.suffix in (".py", ".toml"))
    folders = {path.parent.relative_to(EXAMPLE).as_posix() for path in files}
    assert folders == {"core/solvers/orbit", "blender/kinds/orbit", "presets/orbit"}


def test_a_new_kind_needs_only_its_own_files_and_a_line_in_the_registry(tmp_path):
    package = tmp_path / "procanim_addon"
    shutil.copytree(ROOT / "procanim_addon", package)
    shutil.copytree(EXAMPLE, package, dirs_exist_ok=True)
    registry = package / "core" / "solvers" / "registry.py"
    last = f'    "{list(KINDS)[-1]}",\n'
    registry.write_text(registry.read_text("utf-8").replace(last, f'{last}    "orbit",\n'), "utf-8")
    python(
        """
        import sys
        sys.path[:0] = sys.argv[1:]
        import bpy, numpy as np
        from procanim_addon import api, cli
        from procanim_addon.blender.usd.library import pxr
        from support.drawn_panels import drawn

        blend = sys.argv[1] + "/shot.blend"
        assert cli.main(["new", "ring", "-o", blend, "--set", "spin=6"]) == 0
        ring = bpy.context.view_layer.objects.active = bpy.data.objects["Ring"]
        ring.location.z = 5
        api.bake()
        assert api.is_up_to_date(ring)

        button = "operator(procanim.add, icon=MESH_CIRCLE, text=Add Orbit)"
        assert button in drawn("PROCANIM_PT_scene")
        assert "preset = 'ring'" in drawn("PROCANIM_MT_add")
        assert "prop(spin, text=Spin (/s))" in drawn("PROCANIM_PT_simulation")
        assert drawn("PROCANIM_PT_orbit_look")

        baked = api.read_frame(ring, 5)["position"]
        np.testing.assert_allclose(baked[0], [2 * np.cos(1), 2 * np.sin(1), 5], atol=1e-6)

        def shown():
            bpy.context.scene.frame_set(5)
            instances = bpy.context.evaluated_depsgraph_get().object_instances
            return [i.matrix_world.translation[:] for i in instances if i.is_instance]

        np.testing.assert_allclose(shown(), baked, atol=1e-5)
        (file,) = api.publish(ring, play=True)
        stage = pxr.Usd.Stage.Open(str(file))
        np.testing.assert_array_equal(stage.GetAttributeAtPath("/Ring/Points.points").Get(5), baked)
        api.update(ring, size=0.2)
        assert api.is_up_to_date(ring)
        np.testing.assert_allclose(shown(), baked, atol=1e-5)
        api.update(ring, radius=0)
        assert api.status(ring).state == "out of date"
        try:
            api.bake()
        except api.InputError as error:
            assert str(error) == "'Ring': radius is 0. Raise it."
        else:
            raise AssertionError("it was not refused")
        api.remove(ring)
        assert not ring.modifiers

        assert bpy.ops.procanim.add(kind="orbit") == {"FINISHED"}
        api.update(bpy.context.object, count=5000)
        api.set_live(bpy.context.object, True)
        api.update_live()
        assert len(shown()) == 1000
        """,
        tmp_path,
        ROOT / "tests",
        addon=False,
    )


@pytest.mark.parametrize("kind", KINDS)
def test_no_hook_is_misspelt(kind):
    """The default would be used in its place."""
    for own in (adapters.named(kind), panel_hooks.named(kind), exporters.for_kind(KINDS[kind])):
        assert {name for name in dir(own) if name[0] != "_"} <= set(dir(type(own).__base__))


@pytest.mark.parametrize("kind", KINDS)
def test_both_halves_of_a_result_are_of_one_type(kind):
    in_blender = {cls.__name__ for cls in type(adapters.named(kind).result).__mro__}
    # A kind may refine its type, on either side.
    shared = (c for c in type(KINDS[kind].result).__mro__ if c.__module__ == result_types.__name__)
    assert next(shared).__name__ in in_blender
