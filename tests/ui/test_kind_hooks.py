"""The sidebar and the menus show what each kind's hooks ask for."""

import bpy
import pytest

from procanim_addon import api
from procanim_addon.core.solvers.registry import KINDS
from support.drawn_panels import drawn
from support.helpers import sheet


def sidebar(obj):
    bpy.context.view_layer.objects.active = obj
    names = [name for name in dir(bpy.types) if name.startswith("PROCANIM_PT_")]
    names = [name for name in names if getattr(bpy.types, name).bl_space_type == "VIEW_3D"]
    return "\n".join(call for name in names for call in drawn(name))


@pytest.mark.parametrize(
    ("kind", "own"),
    [
        ("flock", ["procanim.add_predator", "procanim.import_leader", "convert_to_keyframes"]),
        ("emitter", ["prop_search(density_group, vertex_groups"]),
        ("springs", ["prop_search(pin_group, vertex_groups"]),
        ("explosion", ["procanim.make_charge"]),
        ("snow", []),
        ("smoke", ["It has no source", "text=Add Smoke & Fire"]),
        ("motion", ["procanim.add_demand", "It has no clips yet", "placeholder=None found"]),
    ],
)
def test_every_panel_draws_with_the_kinds_own_rows(scene, kind, own):
    shown = sidebar(api.add(kind, **({"source": "faces"} if kind == "emitter" else {})))
    assert [text for text in own if text not in shown] == []
    assert ("convert_to_keyframes" in shown) == (kind == "flock")


def test_a_setting_with_no_effect_is_hidden(scene):
    cloth = api.add("springs", sheet("Cloth", 2), area_density=0.2)
    assert "prop(mass," not in sidebar(cloth)
    api.update(cloth, area_density=0)
    assert "prop(mass," in sidebar(cloth)


def test_the_add_menu_has_every_kind_and_ends_with_what_opens_a_dialog(scene):
    calls = drawn("PROCANIM_MT_add")
    assert all(f"kind = {kind!r}" in calls for kind in KINDS)
    assert calls[-6:] == [
        "operator(procanim.emit_from_mesh, icon=OUTLINER_OB_MESH)",
        "operator(procanim.dissolve, icon=MOD_EXPLODE)",
        "operator(procanim.fill_with_grains, icon=POINTCLOUD_DATA)",
        "operator(procanim.add_charge, icon=SPHERE, text=Charge)",
        "operator_context = 'INVOKE_DEFAULT'",
        "operator(procanim.import_leader, icon=IMPORT, text=Leader Path…)",
    ]


def test_emit_from_mesh_is_offered_only_for_a_mesh(scene):
    assert "emit_from_mesh" not in sidebar(None)
    assert "emit_from_mesh" in sidebar(sheet("Plain", 2))
