"""The benchmark's command, its tables and its chart. Nothing here depends on a time."""

import importlib
import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.helpers import mesh_object

SCRIPT = Path(__file__).parents[2] / "scripts" / "benchmark.py"


def benchmark(*arguments):
    command = [sys.executable, SCRIPT, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, timeout=600)


def test_no_case_is_hidden_by_a_group_of_its_name(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPT.parent)
    from benchmarks import catalogue

    assert set(catalogue.named(catalogue.GROUPS)) == set(catalogue.CASES)
    for case in catalogue.CASES:
        assert catalogue.named([case]) == [case]


def test_a_measured_bake_joins_earlier_figures_in_the_tables_and_the_chart(tmp_path):
    peer = {"ms_a_frame": 9e6, "frames": 24, "peak_mb": 512}
    earlier = tmp_path / "earlier.json"
    earlier.write_text(json.dumps({"machine": "A <test> rig", "blender_boids_10k": peer}))
    done = benchmark("--from", earlier, "--only", "flock_10k", "--frames", 3, "--report", tmp_path)
    assert done.returncode == 0, done.stderr

    ours = json.loads((tmp_path / "benchmarks.json").read_text())["flock_10k"]
    assert ours["fastest_s"] <= ours["bake_s"] <= ours["slowest_s"]
    assert all(0 < ours[f"{part}_s"] < ours["bake_s"] for part in ("starting", "writing"))
    ratio, tables = f"{9e6 / ours['ms_a_frame']:,.0f}", tmp_path / "benchmarks.md"
    assert f"| 9,000,000 | **{ratio}** |" in tables.read_text(encoding="utf-8")
    labels = {shape.text for shape in ElementTree.parse(tmp_path / "benchmarks.svg").iter()}
    assert {"Flock, 10,000", ratio, "512", "A <test> rig"} <= labels

    benchmark("--from", tmp_path / "benchmarks.json", "--report", tmp_path / "again")
    assert (tmp_path / "again" / tables.name).read_bytes() == tables.read_bytes()
    refused = benchmark("--from", tables)
    assert (refused.returncode, "holds no benchmark's figures" in refused.stderr) == (2, True)


@pytest.fixture
def clothes(scene, monkeypatch):
    monkeypatch.syspath_prepend(SCRIPT.parent)
    return importlib.import_module("benchmarks.clothes")


def test_the_clothes_are_skipped_without_their_assets(clothes, monkeypatch, tmp_path):
    monkeypatch.delenv("PROCANIM_ASSETS", raising=False)
    assert [case(2, tmp_path) for case in clothes.CASES.values()] == [{}] * 4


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
