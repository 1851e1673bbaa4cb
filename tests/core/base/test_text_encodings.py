"""Every reader decodes text in one way, and names come through whole."""

import numpy as np
import pytest

from procanim_addon.core.characters.importing import bvh
from procanim_addon.core.pipeline import presets
from procanim_addon.core.pipeline.film import shot_list
from procanim_addon.core.solvers.flock.leader_file import read_leader

pytestmark = pytest.mark.each_bpy

#: Left to guess, charset_normalizer misreads several of these in UTF-8.
WESTERN = ["é", "Scène", "ÀÉÎ", "€5", "aÉbÜc", "ñ–ü", "½×¼"]
NAMES = [*WESTERN, "łódź", "طير", "鳥", "Путь", "──→★", "🐦"]
CLIP = (
    "HIERARCHY\nROOT {}\n{{\nOFFSET 0 0 0\nCHANNELS 3 Xrotation Yrotation Zrotation\n}}\n"
    "MOTION\nFrames: 2\nFrame Time: 0.1\n0 0 0\n1 2 3\n"
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_names_come_through_in_the_shortest_files(tmp_path, encoding):
    (tmp_path / "flock").mkdir()
    for name in WESTERN if encoding == "cp1252" else NAMES:
        path = tmp_path / "flock" / "mine.toml"
        path.write_bytes(f'shot=["{name}.blend"]'.encode(encoding))
        assert shot_list.load(path).shots[0].name == f"{name}.blend"
        path.write_bytes(f'description="{name}"\r\n[settings]'.encode(encoding))
        assert presets.load("mine", tmp_path).description == name
        path.write_bytes(CLIP.format(name).replace("\n", "\r\n").encode(encoding))
        lines, rate = bvh.checked(path, 24, 100)
        assert (lines[1], lines[-1], rate) == (f"ROOT {name}", "1 2 3", 10)


@pytest.mark.parametrize(
    ("title", "encoding"),
    [
        *((name, "utf-8") for name in NAMES),
        *(("Vögel", encoding) for encoding in ("utf-16-le", "utf-16-be", "utf-32-le", "cp1252")),
        *(("Путь птицы", "cp1251"), ("鳥の経路", "cp932"), ("ścieżka", "cp1250")),
    ],
)
def test_a_leader_is_read_whatever_its_comment(tmp_path, title, encoding):
    path = tmp_path / "leader.txt"
    path.write_bytes(f"# {title}\n0 0 0 0\n1 1.5 -2 3\n2 0 0 0\n".encode(encoding))
    np.testing.assert_array_equal(read_leader(path).positions[1], (1.5, -2, 3))
