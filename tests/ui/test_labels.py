"""Labels have Blender's words, one word for one thing, and every quantity shows its unit."""

import math
import re
from collections import Counter, defaultdict

import bpy
import pytest

from procanim_addon import api
from procanim_addon.blender.nodes.playback import in_modifier
from procanim_addon.blender.scene.captions import caption
from procanim_addon.core.physics.colliders import settings as collider
from procanim_addon.core.physics.fire.sources import layout as source
from procanim_addon.core.solvers.explosion import charges_layout as charge
from procanim_addon.core.solvers.registry import KINDS
from support.drawn_panels import drawn
from support.helpers import sheet

pytestmark = pytest.mark.usefixtures("scene")

OWNERS = {name: kind.settings for name, kind in KINDS.items()}
OWNERS |= {"collider": collider.SETTINGS, "source": source.SETTINGS, "charge": charge.SETTINGS}
ALL = [(owner, setting) for owner, settings in OWNERS.items() for setting in settings.values()]
#: The units that Blender writes in a field.
BLENDERS = {
    "LENGTH": "m",
    "VELOCITY": "m/s",
    "ACCELERATION": "m/s²",
    "TIME_ABSOLUTE": "s",
    "TEMPERATURE": "K",
    "ROTATION": "rad",
}


def test_every_unit_is_in_the_field_or_the_label_and_never_in_both():
    stored = bpy.types.Object.bl_rna.properties["procanim"].fixed_type.properties
    numbers = [(o, s) for o, s in ALL if o in KINDS and s.unit not in ("", "RGB")]
    assert len(numbers) > 150
    for owner, setting in numbers:
        field, label = "", caption(setting)
        if not in_modifier(setting):
            prop = stored[owner].fixed_type.properties[setting.name]
            field, label = "" if prop.unit == "NONE" else BLENDERS[prop.unit], prop.name
        shown = field + "".join(re.findall(r"\((.+)\)$", label))
        if label.endswith("Frames"):
            shown = "frames"
        assert shown == setting.unit.replace("1/", "/"), (owner, setting.name)


def test_a_number_that_is_named_as_a_quantity_has_a_unit():
    quantity = re.compile(r"\b(Time|Lifetime|Radius|Length|Distance|Thickness|Temperature|Rate)$")
    numbers = (s for _, s in ALL if s.type in ("int", "float") and s.group != "Randomness")
    assert not [s.name for s in numbers if quantity.search(s.label) and not s.unit]


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("ParticleSettings.emit_from", "emitter.source source.emit_from"),
        ("ParticleSettings.object_factor", "emitter.inherit_velocity source.inherit"),
        ("ParticleSettings.integrator", "emitter.integrator springs.integrator"),
        ("ParticleSettings.angular_velocity_factor", "springs.spin"),
        ("EffectorWeights.collection", "flock.fields springs.fields smoke.fields"),
        ("ClothCollisionSettings.collection", "springs.colliders emitter.colliders"),
        ("CollisionSettings.use_particle_kill", "collider.kill"),
        ("ClothSettings.pin_stiffness", "springs.pin_strength"),
        ("ClothSettings.shrink_min", "springs.shrink"),
        ("ClothSettings.rest_shape_key", "springs.rest_shape_key"),
        ("ClothSettings.internal_friction", "springs.hair_friction"),
        ("FluidDomainSettings.vorticity", "explosion.swirl smoke.swirl"),
        ("FluidDomainSettings.use_adaptive_domain", "explosion.adaptive smoke.adaptive"),
    ],
)
def test_what_blender_has_too_has_its_label(theirs, ours):
    struct, name = theirs.split(".")
    labels = {OWNERS[o][n].label for o, n in (each.split(".") for each in ours.split())}
    assert labels == {getattr(bpy.types, struct).bl_rna.properties[name].name}


def test_a_name_has_one_label_in_all_kinds_unless_it_means_two_things():
    labels = defaultdict(set)
    for _, setting in ALL:
        labels[setting.name].add(setting.label)
    assert {name for name in labels if len(labels[name]) > 1} == {"spin", "material", "gas"}


def test_labels_differ_within_a_panel_and_fit_the_sidebar():
    counts = Counter((owner, s.group, s.label) for owner, s in ALL)
    assert not [key for key, count in counts.items() if count > 1]
    assert not [caption(s) for _, s in ALL if len(caption(s)) > 28]
    assert not [s.name for _, s in ALL if s.tooltip[0].islower() or s.tooltip.endswith(".")]


def test_a_bare_charge_is_only_ever_an_explosive():
    words = {(owner, text) for owner, s in ALL for text in (s.label, s.group)}
    bare = {owner for owner, text in words if re.search(r"(?<!Electric )Charge", text)}
    assert bare == {"explosion"}


def test_the_sidebar_shows_the_units_that_the_topology_gives():
    obj = bpy.context.view_layer.objects.active = api.add("springs", obj=sheet())
    for topology, stiffness, damping in [
        ("edges", "N/m", "N·s/m"),
        ("solid", "Pa", "Pa·s"),
        ("strands", "N", "N·s"),
    ]:
        obj.procanim.springs.topology = topology
        assert {
            f"prop(stiffness, text=Stiffness ({stiffness}))",
            f"prop(damping, text=Damping ({damping}))",
            "prop(mass, text=Mass (kg))",
        } <= set(drawn("PROCANIM_PT_simulation"))


def test_a_spin_that_is_shown_in_degrees_is_stored_in_radians():
    obj = api.add("springs", obj=sheet(), spin=(0, 0, "180deg"))
    assert obj.procanim.springs.spin[2] == pytest.approx(math.pi)
    assert obj.procanim.springs.bl_rna.properties["spin"].unit == "ROTATION"
