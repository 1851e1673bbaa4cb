"""ProcAnim's Python API. The sidebar and the command line are thin callers of it.

Wherever an object is asked for, its name will do. `__all__` is all that is public: the modules of
this package are not, and none may be named like a function, which would hide it.
"""

from ..blender.bake.status import Status
from ..blender.bake.takes import Take
from ..blender.kinds.motion.training import Guesses
from ..blender.pipeline.film.production import Film
from ..blender.scene.lookup import simulations
from ..core.base.errors import InputError, ProcAnimError
from ..core.base.progress import Progress
from ..core.pipeline.wedge.record import Variant, Wedge
from ..core.solvers.motion.report import Report
from .bakes import bake, free, is_up_to_date, prepare, read_frame, read_volume, restore, status
from .cache_folders import cache_folder, set_cache_folder
from .clip_list import (
    ClipInfo,
    add_clip,
    clips,
    import_clips,
    label_clip,
    mirror_clip,
    preview_clip,
    remove_clip,
    sort_clips,
    unlabel_clip,
    update_clip,
)
from .collision import add_collider, collider_settings, colliders, remove_collider
from .crowd import crowd_words, demote_agents, promote_agents, promoted_agents
from .curves import CurveInfo, curve_info, refresh_curves, sample_curve, set_continuity, set_curve
from .demos import add_demo
from .explosion import (
    add_blast_fields,
    add_charge,
    charge_settings,
    charges,
    remove_charge,
    update_charge,
)
from .films import film
from .flock import import_leader
from .following import follow, followers, unfollow
from .gas_sources import add_source, remove_source, source_settings, sources, update_source
from .grains import fill_with_grains, make_grains
from .live import is_live, set_live, update_live
from .motion import (
    MotionConstraint,
    add_constraint,
    add_mannequin,
    add_transplant,
    constraints,
    guesses,
    motion_report,
    remove_constraint,
    remove_transplant,
    train,
    transplants,
    update_constraint,
)
from .publishing import convert_to_keyframes, pack, play_from_cache, publish
from .rendering import render
from .setup import (
    add,
    apply_preset,
    presets,
    remove,
    save_preset,
    settings,
    update,
)
from .springs import apply_starting_shape
from .take_list import clean_up, takes, use_take
from .wedges import apply_wedge, read_wedge, wedge

__all__ = [
    "ClipInfo",
    "CurveInfo",
    "Film",
    "Guesses",
    "InputError",
    "MotionConstraint",
    "ProcAnimError",
    "Progress",
    "Report",
    "Status",
    "Take",
    "Variant",
    "Wedge",
    "add",
    "add_blast_fields",
    "add_charge",
    "add_clip",
    "add_collider",
    "add_constraint",
    "add_demo",
    "add_mannequin",
    "add_source",
    "add_transplant",
    "apply_preset",
    "apply_starting_shape",
    "apply_wedge",
    "bake",
    "cache_folder",
    "charge_settings",
    "charges",
    "clean_up",
    "clips",
    "collider_settings",
    "colliders",
    "constraints",
    "convert_to_keyframes",
    "crowd_words",
    "curve_info",
    "demote_agents",
    "fill_with_grains",
    "film",
    "follow",
    "followers",
    "free",
    "guesses",
    "import_clips",
    "import_leader",
    "is_live",
    "is_up_to_date",
    "label_clip",
    "make_grains",
    "mirror_clip",
    "motion_report",
    "pack",
    "play_from_cache",
    "prepare",
    "presets",
    "preview_clip",
    "promote_agents",
    "promoted_agents",
    "publish",
    "read_frame",
    "read_volume",
    "read_wedge",
    "refresh_curves",
    "remove",
    "remove_charge",
    "remove_clip",
    "remove_collider",
    "remove_constraint",
    "remove_source",
    "remove_transplant",
    "render",
    "restore",
    "sample_curve",
    "save_preset",
    "set_cache_folder",
    "set_continuity",
    "set_curve",
    "set_live",
    "settings",
    "simulations",
    "sort_clips",
    "source_settings",
    "sources",
    "status",
    "takes",
    "train",
    "transplants",
    "unfollow",
    "unlabel_clip",
    "update",
    "update_charge",
    "update_clip",
    "update_constraint",
    "update_live",
    "update_source",
    "use_take",
    "wedge",
]
