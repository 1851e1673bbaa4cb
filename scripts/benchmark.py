"""Time ProcAnim beside Blender's own solvers, in one run. docs/benchmarks.md gives the method.

python scripts/benchmark.py [--only NAME ... | --all] [--docs | --report FOLDER] [--resume]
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
import traceback
from functools import partial
from pathlib import Path

from benchmarks import catalogue, chart, measures, pages, record, scenes
from benchmarks.measures import Figures
from tooling import environment, errors

#: Several times what the longest case takes, so that one that hangs does not hold up the rest.
_LIMIT_SECONDS = 900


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
    which.add_argument("--all", action="store_true", help="measure every figure afresh")
    parser.add_argument(
        "--resume",
        action="store_true",
        help="leave out the cases whose figures --docs or --from has already",
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    parser.add_argument(
        "--report", type=Path, metavar="FOLDER", help="write benchmarks.md, .svg and .json here"
    )
    parser.add_argument(
        "--docs",
        action="store_true",
        help=f"put the figures into {pages.FIGURES}, and from that into the manual and its chart",
    )
    parser.add_argument(
        "--from",
        dest="earlier",
        type=Path,
        metavar="FILE",
        help="start from these figures, and measure nothing but what --only names",
    )
    parser.add_argument(
        "--rounds",
        type=int,
        default=measures.ROUNDS,
        metavar="N",
        help="time each bake and each peer N times, except the large bakes",
    )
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
    counts = options.rounds, options.work
    if any(count is not None and count < 1 for count in counts):
        parser.error("--rounds and --work must be 1 or more")
    if options.resume and not (options.docs or options.earlier):
        parser.error("--resume needs the figures so far: add --docs, or --from FILE")
    if options.work and (options.json or options.report or options.docs or sys.platform != "linux"):
        parser.error("--work needs Linux, and measures no time for a file to keep")
    return options


def _variables() -> dict[str, str]:
    """Return a case's environment: all cores, and AVX2, which is what most artists have."""
    variables = {name: text for name, text in os.environ.items() if name != "NUMBA_NUM_THREADS"}
    return variables | record.avx2()


def _measure(case: str, options: argparse.Namespace) -> Figures | None:
    """Return a case's figures, or None if it fails. A peer's are those of its median run."""
    if case not in catalogue.PEERS:
        return _measure_once(case, options)
    runs = []
    for _ in range(options.rounds):
        if not (figures := _measure_once(case, options)):
            return figures
        runs.append(figures)
    runs.sort(key=lambda figures: figures["ms_a_frame"])
    return runs[len(runs) // 2] | {"rounds": len(runs)}


def _measure_once(case: str, options: argparse.Namespace) -> Figures | None:
    """Run a case in a process of its own, so that it inherits no other's memory or caches."""
    passed = {name: getattr(options, name) for name in ("frames", "rounds", "work")}
    command = [sys.executable, __file__, *(f"--{n}={v}" for n, v in passed.items() if v)]
    with tempfile.TemporaryDirectory() as folder:
        command += ["--only", case, "--in", folder]
        variables = _variables() | {"TMPDIR": folder}
        limit = None if options.work else _LIMIT_SECONDS
        try:
            subprocess.run(
                command, check=False, stdout=subprocess.DEVNULL, env=variables, timeout=limit
            )
        except subprocess.TimeoutExpired:
            print(f"{case} was stopped after {limit} s.", file=sys.stderr)
        result = Path(folder, "result.json")
        return json.loads(result.read_text()) if result.exists() else None


def _measure_here(case: str, options: argparse.Namespace) -> None:
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
    if options.work:
        from benchmarks.work import recording

        measures.method = partial(recording.listed, threads=options.work)
    elif case in scenes.LARGE:
        measures.method = measures.single_bake
    else:
        measures.method = partial(measures.median_bake, rounds=options.rounds)
    try:
        figures = catalogue.CASES[case](options.frames, options.folder)
        (options.folder / "result.json").write_text(json.dumps(figures))
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)  # bpy 4.5 can hang on its way out.


def _write(results: record.Record, options: argparse.Namespace) -> None:
    if options.json:
        results.save(options.json)
    if options.docs:
        results.save(pages.ROOT / pages.FIGURES)
        for path, text in pages.manual(results).items():
            path.write_text(text, encoding="utf-8", newline="\n")
    if folder := options.report:
        folder.mkdir(parents=True, exist_ok=True)
        results.save(folder / "benchmarks.json")
        (folder / "benchmarks.md").write_text(pages.report(results), encoding="utf-8")
        (folder / "benchmarks.svg").write_text(chart.svg(results), encoding="utf-8")


def main() -> int:
    options = _options()
    files = [pages.ROOT / pages.FIGURES] * options.docs + [options.earlier] * bool(options.earlier)
    usual = catalogue.GROUPS if options.all else () if files else catalogue.USUAL
    cases = catalogue.named(options.only or usual)
    if cases and importlib.util.find_spec("bpy") is None:
        return environment.hand_over(environment.prepare(dev=False), [__file__, *sys.argv[1:]])
    if options.folder:
        _measure_here(cases[0], options)

    results = record.Record() if options.all and not options.resume else record.load(*files)
    cases = [case for case in cases if not (options.resume and case in results.cases)]
    _write(results, options)  # A path that cannot be written shows now, not after the first case.
    failed = []
    for case in cases:
        began = time.monotonic()
        figures = _measure(case, options)
        if figures is None:
            failed.append(case)
        elif figures:
            results.cases[case] = figures
            results.machines[case] = record.this_machine(_variables())
            _write(results, options)
        text = ", ".join(f"{key} {value:.4g}" for key, value in (figures or {}).items())
        lack = "failed" if figures is None else "skipped: it needs another Blender, Linux or files"
        print(f"{case:<26}{time.monotonic() - began:4.0f} s  {text or lack}", flush=True)
    if not options.docs:
        print(f"\n{pages.report(results)}")
    if failed:
        raise errors.SetupError(
            f"these cases failed, for the reasons above: {' '.join(failed)}. "
            "Run them again with --only, and keep the others' figures with --docs or --from."
        )
    return 0


if __name__ == "__main__":
    errors.exit_with(main)
