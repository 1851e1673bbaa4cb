"""Write docs/settings.md from the declarations of the settings."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from procanim_addon.core.base.settings import Setting

ROOT = Path(__file__).resolve().parent.parent

_INTRODUCTION = """# Settings

Use these names in `api.add`, `api.update`, `--set` and preset files. Where the sidebar shows a
different label, it is given in brackets.

- A setting marked ◆ can be keyframed or driven. Settings under Look need no re-bake.
- Lengths are in metres at any [Unit Scale](units.md).
- Give angles in radians, or as text such as `"90deg"`.
- Where no limit is given, it is 10⁹, or 2,147,483,647 for a whole number.
- An "object or collection" takes either, or its name. If both have that name, the object is meant;
  write `collection:NAME` for the other. In the sidebar, the icon beside it switches between them.
- `gravity` starts with the scene's value.
- Setting `frame_start` or `frame_end` from a script turns `custom_range` on.

`python scripts/settings_reference.py` writes this page.
"""


def _range(setting: Setting) -> str:
    low, high = (f"{limit:,.8g}" for limit in setting.limits)
    if setting.maximum is not None:
        return f"{low} to {high} {setting.unit}"
    values = "any" if setting.minimum == -setting.limits[1] else f"{low} or more"
    return f"{values}, {setting.unit}" if setting.unit else values


def _table(title: str, settings: Iterable[Setting]) -> list[str]:
    from procanim_addon.core.base.settings import RAMPS

    lines = [title, "", "| Setting | Default | Values | Meaning |", "|---|---|---|---|"]
    for setting in settings:
        default, values = setting.default, ", ".join(setting.choices) or setting.type
        if setting.type in ("int", "float"):
            default = f"{default:g}"
            values = _range(setting)
        elif setting.type == "vector":
            values += f", {setting.unit}" * bool(setting.unit)
        elif setting.type in RAMPS:
            default = f"`{json.dumps(default)}`"
            values = "[stops](emitter.md#ramps)"
        name = f"`{setting.name}`" + " ◆" * setting.keyable
        if setting.label.lower().replace("-", " ") != setting.name.replace("_", " "):
            name += f" ({setting.label})"
        lines.append(f"| {name} | {default} | {values.strip()} | {setting.tooltip} |")
    return [*lines, ""]


def reference() -> str:
    """Return the text of docs/settings.md."""
    from procanim_addon.core.physics.colliders import settings as collider
    from procanim_addon.core.physics.fire.sources import layout as source
    from procanim_addon.core.solvers.explosion import charges_layout as charge
    from procanim_addon.core.solvers.registry import KINDS

    lines = [_INTRODUCTION]
    for kind in KINDS.values():
        for group in kind.groups:
            title = f"### {kind.name.title()}: {group}" if group else f"## {kind.name.title()}"
            lines += _table(title, (s for s in kind.settings.values() if s.group == group))
    lines += _table("## Charge", charge.SETTINGS.values())
    lines += _table("## Source", source.SETTINGS.values())
    lines += _table("## Collider", collider.SETTINGS.values())
    return "\n".join(lines)


if __name__ == "__main__":
    sys.path.insert(0, str(ROOT))
    (ROOT / "docs" / "settings.md").write_text(reference(), encoding="utf-8")
