"""The benchmark's command, its tables and its chart. Nothing here depends on a time."""

import importlib
import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from procanim_addon import api
from support.helpers import mesh_object

SCRIPT = Path(__file__).parents[2] / "scripts" / "benchmark.py"


def benchmark(*arguments):
    command = [sys.executable, SCRIPT, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, timeout=600)


def test_no_case_is_hidden_by_a_group_of_its_name(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPT.parent)
    from benchmarks import catalogue

    assert set(catalogue.named(catalogue.GROUPS)) <= set(catalogue.CASES)
    for case in catalogue.CASES:
        assert catalogue.named([case]) == [case]


def test_a_measured_bake_joins_earlier_figures_in_the_tables_and_the_chart(tmp_path):
    peer = {"ms_a_frame": 9e6, "frames": 12, "peak_mb": 512}
    earlier = tmp_path / "earlier.json"
    earlier.write_text(json.dumps({"peer_flock": peer | {"machine": "A test rig"}}))
    done = benchmark(
        "--from", earlier, "--only", "short_flock", "--frames", 12, "--report", tmp_path
    )
    assert done.returncode == 0, done.stderr

    ours = json.loads((tmp_path / "benchmarks.json").read_text())["short_flock"]
    assert ours["fastest_s"] <= ours["bake_s"] <= ours["slowest_s"]
    assert all(0 < ours[f"{part}_s"] < ours["bake_s"] for part in ("starting", "writing"))
    ratio, tables = f"{9e6 / ours['ms_a_frame']:,.0f}", tmp_path / "benchmarks.md"
    assert f" / 108,000 | **{ratio}** |" in tables.read_text(encoding="utf-8")
    assert "Scene <sup>a,b</sup> | Peer" in tables.read_text(encoding="utf-8")
    labels = {shape.text for shape in ElementTree.parse(tmp_path / "benchmarks.svg").iter()}
    assert {"Flock, 100,000", ratio, "512", ours["machine"]} <= labels

    measured = "--from", tmp_path / "benchmarks.json", "--only", "short_flock", "peer_flock"
    benchmark(*measured, "--resume", "--report", tmp_path / "again")
    assert (tmp_path / "again" / tables.name).read_bytes() == tables.read_bytes()
    refused = benchmark("--from", tables)
    assert (refused.returncode, "holds no benchmark's figures" in refused.stderr) == (2, True)


def test_the_manual_has_the_figures_of_its_file(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPT.parent)
    from benchmarks import catalogue, pages, record, tables

    figures = record.load(pages.ROOT / pages.FIGURES)
    texts = pages.manual(figures)
    stale = [path.name for path in texts if path.read_text(encoding="utf-8") != texts[path]]
    assert not stale, "Run scripts/benchmark.py --docs"
    shown = set()
    for name, table in tables.TABLES.items():
        assert f"<!-- table {name} -->" in "".join(texts.values())
        list(table(lambda case, _: shown.add(case) or 1))
    assert set(figures.cases) <= shown == set(catalogue.named(catalogue.GROUPS))


def test_a_run_goes_on_after_a_case_that_fails(tmp_path, monkeypatch):
    monkeypatch.setenv("PROCANIM_ASSETS", str(tmp_path))  # The dress is not there.
    figures = tmp_path / "figures.json"
    done = benchmark(
        "--only", "peer_dress", "peer_cloth", "--frames", 2, "--rounds", 1, "--json", figures
    )
    assert done.returncode != 0
    assert "dress.npz" in done.stderr
    assert list(json.loads(figures.read_text())) == ["peer_cloth"]


@pytest.mark.skipif(sys.platform != "linux", reason="The recorder needs Linux")
def test_a_recorded_bake_is_timed_by_call_site(scene, monkeypatch):
    monkeypatch.syspath_prepend(SCRIPT.parent)
    from benchmarks.work import recording

    scene.frame_end = 4
    flock = api.add("flock", count=20_000)
    work = recording.record(flock, 16)
    assert api.status(flock).state == "baked"
    search = max((s for s in work.sites if s.kind == "pieces"), key=lambda site: site.work)
    assert search.name.startswith(("physics/", "solvers/", "geometry/"))
    assert search.pieces > search.calls >= 3
    assert [site.calls for site in work.sites if site.kind == "writing"] == [4]
    assert search.name in "".join(recording.listing(work))
    assert list(work.worker_paths) == [8, 16]


def test_the_model_shares_pieces_but_not_the_gil(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPT.parent)
    from benchmarks.work import model

    def path(*steps, writers=1):
        return round(model.critical_path(model.Trace(3, writers, list(steps))), 2)

    def step(kind, times, threads=1, held=0):
        return model.Step(model.Site(kind, "", samples=4, held=held), times, threads)

    assert path(step("serial", [1]), step("pieces", [1] * 8, threads=4)) == 3
    assert path(step("pieces", [5, 1, 1, 1], threads=64)) == 5
    assert path(step("pieces", [1] * 8, threads=64, held=2)) == 4.5
    assert path(step("pieces", [1] * 8, threads=64).on(2)) == 4
    rounds = model.Step(model.Site("rounds", "", calls=1), [1], 64, on_fewer={8: 5})
    assert (path(rounds), path(rounds.on(8))) == (1, 5)
    write = model.Step(model.Site("writing", ""), [], parts=[step("writing", [2])])
    frames = [step("serial", [1]), write] * 4
    assert (path(*frames), path(*frames, writers=8)) == (9, 7)
    # Two rounds, of four tasks and of two, each with a part on one thread at its end.
    ends, times = np.array([0, 0, 0, 0, 1, 0, 0, 1], bool), np.array([1, 1, 1, 1, 0.5, 3, 1, 0.25])
    assert [round(model.length_of_rounds(ends, times, n), 2) for n in (1, 2, 8)] == [
        8.75,
        5.75,
        4.75,
    ]


def test_the_model_wakes_helpers_that_a_serial_stretch_has_put_to_sleep(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPT.parent)
    from benchmarks.work import model

    def second_call(serial, pieces=64, seconds=1e-3):
        first, second = (model.Site("pieces", name, samples=4, held=2) for name in "ab")
        steps = [
            model.Step(first, [1e-3] * 64, 64, entry=0.0),
            model.Step(model.Site("serial", ""), [serial]),
            model.Step(second, [seconds] * pieces, 64, entry=2e-5),
        ]
        model.critical_path(model.Trace(3, 1, steps, patience=5e-4))
        return second.path - 2e-5

    assert 1e-3 < second_call(1e-4) < 1e-3 + model.WAKE
    # Four levels wake 3, 9, 27 and the last 24.
    assert second_call(1e-3) == pytest.approx(1e-3 + 4 * (model.WAKE + 3 * model.RING), abs=2e-5)
    assert second_call(1e-4, 10_000, 0) == pytest.approx(10_000 * model.CLAIM, rel=0.03)


@pytest.fixture
def clothes(scene, monkeypatch):
    monkeypatch.syspath_prepend(SCRIPT.parent)
    return importlib.import_module("benchmarks.clothes")


def test_the_clothes_are_skipped_without_their_assets(clothes, monkeypatch, tmp_path):
    monkeypatch.delenv("PROCANIM_ASSETS", raising=False)
    for side in (clothes.bake, clothes.peer):
        assert side(2, tmp_path, clothes.wardrobe.dress) == {}


@pytest.mark.parametrize(("stitches", "crossings"), [([], 2), ([(0, 3)], 1)])
def test_the_judge_counts_crossings_but_not_at_seams(clothes, stitches, crossings):
    level = [(0, 0, 0), (2, 0, 0), (0, 2, 0)]
    upright = [(0.5, 0.5, -1), (0.4, 0.6, 1), (0.6, 0.4, 1)]
    garment = mesh_object("Garment", level + upright, stitches, [(0, 1, 2), (3, 4, 5)])
    body = mesh_object("Body", [(x + 0.7, y - 0.2, z) for x, y, z in upright], (), [(0, 1, 2)])
    judge = clothes._Judge(clothes.Dressed(body, [garment]))
    garment.scale.x = 1.25
    judge.look()
    figures = judge.figures()
    assert (figures["crossings_worst"], figures["max_stretch_pct"]) == (crossings, 25)
