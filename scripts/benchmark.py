"""Time ProcAnim beside Blender's own solvers, in one run. docs/benchmarks.md gives the method.

python scripts/benchmark.py [--only NAME ... | --all] [--report FOLDER] [--from FILE]
"""

from __future__ import annotations

import argparse
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks import catalogue, chart, measures, record, tables
from benchmarks.measures import Figures
from tooling import environment, errors


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--frames", type=int, default=250, help="cut longer shots to this length")
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "--only",
        nargs="+",
        choices=[*catalogue.GROUPS, *catalogue.CASES],
        metavar="NAME",
        help=f"cases, or the groups {', '.join(catalogue.GROUPS)}; "
        f"by default {', '.join(catalogue.USUAL)}",
    )
    which.add_argument("--all", dest="only", action="store_const", const=[*catalogue.GROUPS])
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    parser.add_argument(
        "--report", type=Path, metavar="FOLDER", help="write benchmarks.md, .svg and .json here"
    )
    parser.add_argument(
        "--from",
        dest="earlier",
        type=Path,
        metavar="FILE",
        help="start from these figures, and measure nothing but what --only names",
    )
    parser.add_argument("--rounds", type=int, metavar="N", help="time each of our bakes N times")
    parser.add_argument(
        "--work",
        type=int,
        metavar="THREADS",
        help="in place of timing a bake, list its work and critical path with so many threads",
    )
    parser.add_argument("--in", dest="folder", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.frames < 2:
        parser.error("--frames must be 2 or more, as the first frame is only the starting state")
    if any(count is not None and count < 1 for count in (options.rounds, options.work)):
        parser.error("--rounds and --work must be 1 or more")
    if options.work and (options.json or options.report or sys.platform != "linux"):
        parser.error("--work needs Linux, and measures no time for --json or --report to keep")
    return options


def _measure(case: str, options: argparse.Namespace) -> Figures | None:
    """Run a case in a process of its own, so that it inherits no other's memory or caches."""
    passed = {name: getattr(options, name) for name in ("frames", "rounds", "work")}
    command = [sys.executable, __file__, *(f"--{n}={v}" for n, v in passed.items() if v)]
    variables = {name: text for name, text in os.environ.items() if name != "NUMBA_NUM_THREADS"}
    if case in catalogue.WITH_AVX2 or options.work:
        variables |= record.avx2()
    with tempfile.TemporaryDirectory() as folder:
        command += ["--only", case, "--in", folder]
        variables["TMPDIR"] = folder
        subprocess.run(command, check=False, stdout=subprocess.DEVNULL, env=variables)
        result = Path(folder, "result.json")
        return json.loads(result.read_text()) if result.exists() else None


def _measure_here(case: str, options: argparse.Namespace) -> None:
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
    if options.work:
        from benchmarks.work import recording

        measures.method = partial(recording.listed, threads=options.work)
    elif options.rounds:
        measures.method = lambda obj, frames, _: measures.median_bake(obj, frames, options.rounds)
    figures = catalogue.CASES[case](options.frames, folder := options.folder)
    (folder / "result.json").write_text(json.dumps(figures))
    os._exit(0)  # bpy 4.5 can hang on its way out.


def _write(results: record.Record, options: argparse.Namespace) -> None:
    if options.json:
        results.save(options.json)
    if folder := options.report:
        folder.mkdir(parents=True, exist_ok=True)
        results.save(folder / "benchmarks.json")
        (folder / "benchmarks.md").write_text(tables.markdown(results), encoding="utf-8")
        (folder / "benchmarks.svg").write_text(chart.svg(results), encoding="utf-8")


def main() -> int:
    options = _options()
    cases = catalogue.named(options.only or (() if options.earlier else catalogue.USUAL))
    if cases and importlib.util.find_spec("bpy") is None:
        return environment.hand_over(environment.prepare(dev=False), [__file__, *sys.argv[1:]])
    if options.folder:
        _measure_here(cases[0], options)

    results = record.load(options.earlier) if options.earlier else record.Record()
    _write(results, options)  # A path that cannot be written shows now, not after the first case.
    failed = []
    for case in cases:
        began = time.monotonic()
        figures = _measure(case, options)
        if figures is None:
            failed.append(case)
        elif figures:
            results.cases[case] = figures
            _write(results, options)
        text = ", ".join(f"{key} {value:.4g}" for key, value in (figures or {}).items())
        lack = "failed" if figures is None else "skipped: it needs another Blender, clips or assets"
        print(f"{case:<26}{time.monotonic() - began:4.0f} s  {text or lack}", flush=True)
    print(f"\n{tables.markdown(results)}")
    if failed:
        raise errors.SetupError(
            f"these cases failed, for the reasons above: {' '.join(failed)}. "
            "Run them again with --only, and keep the others' figures with --from."
        )
    return 0


if __name__ == "__main__":
    errors.exit_with(main)
