"""What tests/fixtures/make.py records of this release, and test_fixtures.py asks of later ones."""

import argparse
import dataclasses
import inspect
import json

import bpy
import numpy as np

from procanim_addon import api, cli
from procanim_addon.core.physics.colliders import settings as collider_settings
from procanim_addon.core.solvers.explosion import charges_layout
from procanim_addon.core.solvers.registry import KINDS
from support.helpers import ROOT

FIXTURES = ROOT / "tests" / "fixtures"
NAMES = FIXTURES / "public_names.txt"


def plain(value):
    """As JSON gives it back, with data-blocks by name."""

    def convert(other):
        if isinstance(other, bpy.types.ID):
            return other.name
        if isinstance(other, bpy.types.FCurve):
            return [point.co[:] for point in other.keyframe_points]
        if dataclasses.is_dataclass(other):
            return {field.name: getattr(other, field.name) for field in dataclasses.fields(other)}
        return sorted(other) if isinstance(other, set | frozenset) else np.asarray(other).tolist()

    return json.loads(json.dumps(value, default=convert))


def contents():
    """What the API says of the open shot.blend."""
    bpy.context.scene.frame_set(1)  # A setting is keyed.
    found = {f"settings of {obj.name}": api.settings(obj) for obj in api.simulations()}
    for obj in api.simulations():
        arrays = api.read_frame(obj, 3)
        found[f"frame 3 of {obj.name}"] = {
            name: [np.shape(rows), np.ravel(rows)[-3:]] for name, rows in arrays.items()
        }
    found |= {f"collider {obj.name}": api.collider_settings(obj) for obj in api.colliders()}
    found |= {f"charge {obj.name}": api.charge_settings(obj) for obj in api.charges("Explosion")}
    found["curve"] = api.curve_info(bpy.data.objects["Leader"], "location", 0)
    found["clips"], found["constraints"] = api.clips("Motion"), api.constraints("Motion")
    found["guesses"], found["report"] = api.guesses("Motion"), api.motion_report("Motion")
    wedge = bpy.context.scene.procanim_wedge
    found["wedge"] = [wedge.size, *([row.owner, row.setting, row.tried] for row in wedge.rows)]
    return plain(found)


def _api():
    for name in api.__all__:
        member = getattr(api, name)
        yield f"api {name}"
        if dataclasses.is_dataclass(member):
            yield from (f"api {name} has {field.name}" for field in dataclasses.fields(member))
        elif inspect.isfunction(member):
            for place, each in enumerate(inspect.signature(member).parameters.values()):
                where = place if each.kind == each.POSITIONAL_OR_KEYWORD else each.kind.name.lower()
                yield f"api {name} argument {where} {each.name}"
                if each.default is not each.empty:
                    yield f"api {name} optional {each.name}"


def _settings():
    declared = {name: kind.settings for name, kind in KINDS.items()}
    declared |= {"collider": collider_settings.SETTINGS, "charge": charges_layout.SETTINGS}
    for owner, settings in declared.items():
        for name, setting in settings.items():
            # A Look setting's label names an input of the modifier.
            yield f"setting {owner} {name} {setting.type}" + f" {setting.label}" * setting.is_look
            for place, choice in enumerate(setting.choices):
                yield f"setting {owner} {name} choice {place} {choice}"


def _operators():
    for name in dir(bpy.ops.procanim):
        properties = getattr(bpy.ops.procanim, name).get_rna_type().properties
        yield f"operator {name}"
        yield from (f"operator {name} {each}" for each in set(properties.keys()) - {"rna_type"})


def _commands():
    (commands,) = (a for a in cli.parser()._actions if isinstance(a, argparse._SubParsersAction))
    for name, command in commands.choices.items():
        for action in command._actions:
            for flag in action.option_strings or [action.dest]:
                yield f"command {name} {flag}"
                yield from (f"command {name} {flag} {choice}" for choice in action.choices or ())


def public_names():
    presets = (f"preset {name}" for name in api.presets())
    return {*_api(), *_settings(), *_operators(), *_commands(), *presets}
