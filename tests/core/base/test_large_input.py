"""Input that is too large is refused without being worked through."""

import itertools
import os
import tracemalloc

import pytest

from procanim_addon import api
from procanim_addon.api import assignments
from procanim_addon.core.base import typed_text
from procanim_addon.core.base.errors import InputError
from procanim_addon.core.characters.importing import bvh
from procanim_addon.core.pipeline import presets
from procanim_addon.core.pipeline.film import shot_list
from procanim_addon.core.pipeline.wedge import values
from procanim_addon.core.solvers.flock.leader_file import read_leader
from procanim_addon.core.solvers.registry import KINDS

JOINT = "JOINT a\n{\nOFFSET 0 1 0\nCHANNELS 3 Xrotation Yrotation Zrotation\n"
ROOT = "HIERARCHY\n" + JOINT.replace("JOINT", "ROOT")
READERS = {
    "leader": read_leader,
    "clip": lambda path: bvh.checked(path, 24, 1_000_000),
    "shots": shot_list.load,
    "preset": lambda path: presets.load("mine", path.parent.parent),
}


def clip(frames="2", seconds=0.01):
    return f"{ROOT}}}\nMOTION\nFrames: {frames}\nFrame Time: {seconds}\n"


TOML = {
    "arrays": (lambda: "a=" + "[" * 5000 + "]" * 5000, "nested too deeply"),
    "some arrays": (lambda: "a=" + "[" * 100 + "]" * 100, "nested too deeply"),
    "tables": (lambda: "a=" + "{a=" * 5000, "nested too deeply"),
    "dotted key": (lambda: "a." * 100_000 + "a=1", "nested too deeply"),
    "quoted key": (lambda: "[" + '"#" . ' * 30_000 + "a]", "nested too deeply"),
    "digits": (lambda: "format=" + "9" * 100_000, "digits"),
    "hex": (lambda: "format=0x" + "f" * 100_000, "digits"),
    "open strings": (lambda: "a=" + '"\\' * 100_000, "Unescaped"),
    "long text": (lambda: f'a="{" " * 100_000}"', "5,000 characters"),
    "nested text": (lambda: f'[settings]\na="{"[" * 4000}"', "200 brackets"),
}
CASES = {
    **{(reader, name): case for reader in ("shots", "preset") for name, case in TOML.items()},
    ("leader", "long line"): (lambda: "0 0 0 0\n" + "1" * 10**6 + "x", "line 2: .* 4,000 char"),
    ("leader", "lines"): (lambda: "0 0 0 0\n" * 600_000, "over 510,000 lines"),
    ("leader", "returns"): (lambda: "\r" * 10**6 + "0", "over 510,000 lines"),
    ("leader", "cells"): (lambda: ("1 " * 1000 + "\n") * 6000, "5,000,000 cells"),
    ("leader", "prose"): (lambda: "some words\n" * 100_000, "100 lines of words"),
    ("leader", "comments"): (lambda: ("#" + " a" * 1000 + "\n") * 1000, "megabyte of comments"),
    ("clip", "long line"): (lambda: clip() + "1" * 10**7, "line 10: .* characters"),
    ("clip", "lines"): (lambda: clip() + "0 0 0\n" * 1_100_000, "over 1,050,000 lines"),
    ("clip", "frames"): (lambda: clip("9" * 5000), "over 1,000,000 frames"),
    ("clip", "slow frames"): (lambda: clip(50_000, 1), "over 41,666 frames"),
    ("clip", "spaces"): (lambda: clip(" " * 500_000 + "x"), "lacks the lines"),
    ("clip", "depth"): (lambda: clip().replace("}", JOINT * 5000), "chain of over 200"),
    ("clip", "joints"): (lambda: clip().replace("}", (JOINT + "}\n") * 5000), "2,000 joints"),
    ("clip", "channels"): (lambda: clip().replace("S 3", "S 99999999"), "99,999,999 channels"),
    ("clip", "endless header"): (lambda: ROOT + JOINT * 100_000, "no MOTION section"),
}


@pytest.fixture
def path(tmp_path):
    (tmp_path / "flock").mkdir()
    return tmp_path / "flock" / "mine.toml"


def assert_refused(read, message, megabytes=50):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message) as caught:
            read()
        assert tracemalloc.get_traced_memory()[1] < megabytes * 1e6
    finally:
        tracemalloc.stop()
    assert len(str(caught.value)) < 600


@pytest.mark.parametrize(("reader", "name"), CASES)
def test_excess_is_refused_by_name(path, reader, name):
    content, message = CASES[reader, name]
    path.write_bytes(content().encode())
    assert_refused(lambda: READERS[reader](path), message)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs pipes and sparse files")
@pytest.mark.parametrize("reader", READERS)
def test_huge_files_and_pipes_are_not_read(path, reader):
    path.touch()
    os.truncate(path, 600_000_000)
    assert_refused(lambda: READERS[reader](path), "is over .* MB", megabytes=1)
    path.unlink()
    os.mkfifo(path)
    assert_refused(lambda: READERS[reader](path), "a device or a pipe")


def test_long_real_input_is_still_read(path):
    path.write_text(clip(30_000) + "0.125 -30.5 12\n" * 30_000)
    assert len(READERS["clip"](path)[0]) > 30_000
    path.write_text("".join(f"{n} {n % 7} 0 1\n" for n in range(7001)))
    assert len(read_leader(path).times) == 7001
    path.write_text('[[shot]]\nfile = "a.b.c.blend" # ' + "." * 40 + '\nframes = "1-9"\n')
    path.write_text(path.read_text() * 1000)
    assert len(shot_list.load(path).shots) == 1000


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (range(10**30), "over 256 values"),
        (itertools.count(), "over 256 values"),
        ("1," * 1000, "over 256 values"),
        ("1" + " " * 10**6 + "x", "100,000 characters"),
        ([10**5000], "100 digits"),
        ("[" * 4000, "brackets"),
    ],
    ids=range(6),
)
def test_a_wedges_values_are_not_counted_to_the_end(given, message):
    assert_refused(lambda: values.listed(KINDS["flock"].settings["seed"], given), message)


def test_a_nested_or_huge_typed_value_gets_a_message(scene):
    emitter = api.add("emitter", name="Dust")
    ramp = next(s.name for s in KINDS["emitter"].settings.values() if s.type == "gradient")
    assert_refused(lambda: assignments.apply([f"{ramp}={'[' * 4000}"], [emitter]), "brackets")
    assert typed_text.frame_range("1-" + "9" * 5000) is None
    assert typed_text.picture_size("1x" + "9" * 5000) is None


def test_every_built_in_preset_is_within_the_limits(tmp_path):
    assert all(presets.load(name, tmp_path).description for name in presets.paths(tmp_path))
