"""The settings through which gases and flocks take Blender's force fields."""

from ..base.settings import Setting, number

SETTINGS = (
    number(
        "field_weight",
        1.0,
        "Multiplies the Strength of Blender's force fields. At 0 they are ignored",
        group="Forces",
        minimum=-1e6,
        maximum=1e6,
        soft_maximum=2,
    ),
    Setting(
        "fields",
        "collection",
        None,
        "Use only the force fields in this collection. If empty, all in the scene are used",
        group="Forces",
        title="Effector Collection",
    ),
)
#: For `Kind.former_defaults`: a file from before fields acted on the kind still ignores them.
FORMER_DEFAULTS = {"field_weight": 0.0}
