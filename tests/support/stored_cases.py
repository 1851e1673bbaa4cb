"""What tests/fixtures/make.py records of this release, and test_fixtures.py asks of later ones."""

import dataclasses
import json

import bpy
import numpy as np

from procanim_addon import api
from support.helpers import ROOT

FIXTURES = ROOT / "tests" / "fixtures"


def plain(value):
    """Return a value as JSON would give it back, with data-blocks by name."""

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
    """Return all that the API reports about the open shot.blend."""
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
