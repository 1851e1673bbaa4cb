"""Times ProcAnim beside Blender's own solvers, in one run. docs/benchmarks.md gives the method.

python scripts/benchmark.py [--frames N] [--only NAME ...] [--json FILE]
"""

from __future__ import annotations

import argparse
import importlib.util
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks import curves, emitter, flock, gas, live, motion, springs
from tooling import environment, errors

_CASES = flock.CASES | emitter.CASES | springs.CASES | gas.CASES | motion.CASES | curves.CASES
_CASES |= live.CASES


def _measure(case: str, frames: int) -> dict[str, Any]:
    """Each case has a process of its own, so that none inherits another's memory or caches."""
    with tempfile.TemporaryDirectory() as folder:
        command = [
            sys.executable,
            __file__,
            "--frames",
            str(frames),
            "--only",
            case,
            "--in",
            folder,
        ]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return json.loads(Path(folder, "result.json").read_text())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=250, help="length of the reference shot")
    parser.add_argument("--only", nargs="+", choices=_CASES, default=_CASES, metavar="NAME")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    parser.add_argument("--in", dest="folder", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if importlib.util.find_spec("bpy") is None:
        return environment.hand_over(environment.prepare(dev=False), [__file__, *sys.argv[1:]])
    if options.folder:
        sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
        result = _CASES[options.only[0]](options.frames, options.folder)
        (options.folder / "result.json").write_text(json.dumps(result))
        return 0

    for kind in (flock, emitter, springs, gas, motion):
        # The peers, whose names begin with "blender", have nothing to compile.
        if any(case in kind.CASES and not case.startswith("blender") for case in options.only):
            _measure(kind.WARM_UP, 2)
    for case in live.CASES.keys() & options.only:
        _measure(case, 2)
    results = {}
    for case in options.only:
        if result := _measure(case, options.frames):
            results[case] = result
        figures = ", ".join(f"{key} {value:.4g}" for key, value in result.items())
        print(f"{case:<20} {figures or 'skipped: it needs another Blender, or clips'}", flush=True)
    print()
    for subject in (flock, emitter, springs, gas, motion, curves, live):
        for line in subject.comparisons(results):
            print(line)
    if options.json:
        options.json.write_text(json.dumps(results, indent=1))
    return 0


if __name__ == "__main__":
    errors.exit_with(main)
