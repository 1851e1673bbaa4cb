"""Follows "Adding a simulation" in docs/architecture.md, with tests/example_kind as the new one."""

import shutil

import pytest

from procanim_addon.blender.kinds import adapters
from procanim_addon.core.solvers.registry import KINDS
from support.helpers import ROOT, python


def test_a_new_kind_needs_only_its_own_files_and_a_line_in_kinds(tmp_path):
    package = tmp_path / "procanim_addon"
    shutil.copytree(ROOT / "procanim_addon", package)
    shutil.copytree(ROOT / "tests" / "example_kind", package, dirs_exist_ok=True)
    registry = package / "core" / "solvers" / "registry.py"
    listing = registry.read_text("utf-8").replace('"motion",\n', '"motion",\n    "orbit",\n')
    registry.write_text(listing, "utf-8")
    python(
        """
        import sys
        sys.path.insert(0, sys.argv[1])
        import bpy, numpy as np
        from procanim_addon import api, cli
        from procanim_addon.ui.simulation.menus import ICONS

        blend = sys.argv[1] + "/shot.blend"
        assert cli.main(["new", "ring", "-o", blend, "--set", "spin=6"]) == 0
        ring = bpy.data.objects["Ring"]
        ring.location.z = 5
        api.bake()
        assert api.is_up_to_date(ring) and "orbit" in ICONS
        baked = api.read_frame(ring, 5)["position"]
        np.testing.assert_allclose(baked[0], [2 * np.cos(1), 2 * np.sin(1), 5], atol=1e-6)

        def shown():
            bpy.context.scene.frame_set(5)
            instances = bpy.context.evaluated_depsgraph_get().object_instances
            return [i.matrix_world.translation[:] for i in instances if i.is_instance]

        np.testing.assert_allclose(shown(), baked, atol=1e-5)
        api.publish(ring, play=True)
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
        """,
        tmp_path,
        addon=False,
    )


@pytest.mark.parametrize("kind", KINDS)
def test_no_method_of_an_adapter_is_misspelt(kind):
    """It would be passed over for the default."""
    adapter = adapters.named(kind)
    assert {name for name in dir(adapter) if name[0] != "_"} <= set(dir(adapters.Adapter))


@pytest.mark.parametrize("kind", KINDS)
def test_both_halves_of_a_result_are_of_one_type(kind):
    in_blender = {cls.__name__ for cls in type(adapters.named(kind).result).__mro__}
    assert type(KINDS[kind].result).__name__ in in_blender
