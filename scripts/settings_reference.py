"""Rewrites docs/settings.md from the settings' declarations."""

from __future__ import annotations

import json
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

_INTRODUCTION = """# Settings

These names serve `api.add`, `api.update`, `--set` and preset files. Angles are in radians, or text
such as `"90deg"`. A setting marked ◆ can be keyframed or driven. Those under Look need no re-bake.
Setting `frame_start` or `frame_end` from a script turns `custom_range` on.

`python scripts/settings_reference.py` writes this page.
"""


def reference() -> str:
    from procanim_addon.core.kinds import KINDS
    from procanim_addon.core.settings import RAMPS

    lines = [_INTRODUCTION]
    for kind in KINDS.values():
        for group in kind.groups:
            lines += [f"### {group}" if group else f"## {kind.name.title()}", ""]
            lines += ["| Setting | Default | Values | Meaning |", "|---|---|---|---|"]
            for setting in (s for s in kind.settings.values() if s.group == group):
                default, values = setting.default, ", ".join(setting.choices) or setting.type
                if setting.type in ("int", "float"):
                    default = f"{default:g}"
                    values = "{:,.7g} to {:,.7g} ".format(*setting.limits) + setting.unit
                elif setting.type in RAMPS:
                    default = f"`{json.dumps(default)}`"
                    values = "[stops](emitter-look.md#ramps)"
                name = f"`{setting.name}`" + " ◆" * setting.keyable
                lines.append(f"| {name} | {default} | {values.strip()} | {setting.tooltip} |")
            lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    sys.path.insert(0, str(ROOT))
    (ROOT / "docs" / "settings.md").write_text(reference(), encoding="utf-8")
