"""Times ProcAnim beside Blender's own solvers, in one run. docs/benchmarks.md gives the method.

python scripts/benchmark.py [--frames N] [--only NAME ...] [--json FILE]
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

_CASES = Path(__file__).with_name("benchmarks")


def _measure(module: str, case: str, frames: int) -> dict[str, Any]:
    """Each case has a process of its own, so that none inherits another's memory or caches."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, str(_CASES / f"{module}.py"), case, str(frames), folder]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return json.loads(Path(folder, "result.json").read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=250, help="length of the reference shot")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="run only these cases")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    options = parser.parse_args()

    from benchmarks import flock

    _measure("flock", "first_frame", 2)  # Compiles the kernels.
    results = {}
    for case in flock.CASES:
        if not options.only or case in options.only:
            results[case] = _measure("flock", case, options.frames)
            figures = ", ".join(f"{key} {value:.4g}" for key, value in results[case].items())
            print(f"{case:<14} {figures}", flush=True)
    print("\n".join(["", *flock.comparisons(results)]))
    if options.json:
        options.json.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
