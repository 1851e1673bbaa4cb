"""Leader files: untidy ones read like clean ones, and wrong ones are refused with their line."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from procanim_addon.core.base.errors import InputError
from procanim_addon.core.solvers.flock.leader_file import read_leader

pytestmark = pytest.mark.each_bpy

CLEAN = "0 0 0 1\n1.5 4.25 -2 1\n2 4.25 -2 1\n5 0 0 1\n"
KEYS = np.array([line.split() for line in CLEAN.splitlines()], dtype=float)
CSV = CLEAN.replace(" ", ",")
EUROPEAN = CLEAN.replace(" ", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        file = tmp_path / "path.txt"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_leader(file, **options)

    return read


UNTIDY = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(" ", "\t"),
    "doubled spaces": CLEAN.replace(" ", "  "),
    "commas": CSV,
    "commas and spaces": CLEAN.replace(" ", ", "),
    "decimal commas with semicolons": "sep=;\nt;x;y;z\n" + EUROPEAN,
    "decimal commas with spaces": CLEAN.replace(".", ","),
    "quoted decimal commas": '"' + EUROPEAN.strip().replace(";", '","').replace("\n", '"\n"') + '"',
    "spreadsheet margins": ",,,,,\n" + "".join(f",{line},,\n" for line in CSV.split()),
    "title and header": "Flight path\n-----\n\ntime (s),x (m),y (m),z (m)\n" + CSV,
    "comments": "% made by hand\n" + CLEAN.replace("\n", " # key\n\n// 9 9 9 9\n#9 9 9 9\n"),
    "code fence": f"```\n{CLEAN}```\n",
    "quoted comment": CSV + '"# one, two",,,\n',
    "semicolons at line ends": CLEAN.replace("\n", ";\n"),
    "no final newline": CLEAN.strip(),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "typographic": CLEAN.replace("-", "\u2212").replace(" ", "\u00a0"),
    "Windows code page": ("Vögel\n" + CLEAN).encode("cp1252"),
    **{e: CLEAN.encode(e) for e in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")},
}


@pytest.mark.parametrize("name", UNTIDY)
def test_untidy_files_give_the_clean_path(read, name):
    path = read(UNTIDY[name])
    assert_array_equal(np.column_stack([path.times, path.positions]), KEYS)
    assert path.rotations is None
    assert path.notes == ()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no keys"),
        ("t x y z\n# 0 0 0 0\n", "holds no keys"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a text file"),
        ("\n0 0 0 0\n", "line 2: this is the only key"),
        (CLEAN + "\n5 1 1 1", "line 6: time 5 s repeats line 4"),
        (CLEAN + "4 1 1 1", "line 5: time 4 s comes before the 5 s of line 4"),
        (CLEAN + "6 1 1", "line 5: found 3 columns"),
        (CLEAN + "6 1,5 1", "line 5: found 3 columns"),
        (CLEAN + "6 1 1 1 0 0 1 90", "line 5: found 8 columns, but line 1 has 4"),
        (CLEAN + "6 1 one 1", "line 5: column 3 holds 'one'"),
        (CLEAN + "6 1 nan 1", "line 5: column 3 holds 'nan'"),
        (CLEAN + "6 1 -inf 1", "line 5: column 3 holds '-inf'"),
        (CLEAN + "6 1 1e999 1", "line 5: column 3 .* too large"),
        (CLEAN + "6 1,200 1 1", "line 5: .* could mean 1.200 or 1200"),
        (EUROPEAN + "6;1.200;1;1", "line 5: .* could mean 1.200 or 1200"),
        (CSV + "6,,1,1", "line 5: column 2 is empty"),
        (CSV + "#REF!,1,1,1", "line 5: column 1 holds '#REF!'"),
        ("x y z speed\n" + CLEAN, "line 1: the header's columns are unclear"),
        ("0 0 0 0 0 0 1 0\n1 1 1 1 0 0 0 90", "line 2: a turn of 90 degrees has the axis 0 0 0"),
    ],
)
def test_wrong_files_are_refused_with_the_place_and_cause(read, content, message):
    with pytest.raises(InputError, match=rf"path\.txt'.*{message}"):
        read(content)


@pytest.mark.parametrize(
    "first",
    [
        "O 0 0 1",
        "O O O l",
        "zero 0 0 1",
        "about 0,0,0,1",
        "0 one two 1",
        "0 0 0",
        "0s 0m 0m 1m",
        "nan nan nan nan",
        "0",
    ],
)
def test_a_typo_in_the_first_key_is_not_a_header(read, first):
    with pytest.raises(InputError, match="line 2: "):
        read(f"t x y z\n{first}\n1 1 1 1\n2 2 2 2\n")


def test_a_skipped_title_with_numbers_is_reported(read):
    path = read("Take 3 of 12\n" + CLEAN)
    assert_array_equal(path.times, KEYS[:, 0])
    assert path.notes == ("Line 1 ('Take 3 of 12') was skipped as a title.",)


def test_a_header_gives_the_order_of_the_columns(read):
    path = read("X,Y,Z,Time (s)\n1,2,3,0\n4,5,6,1\n1,2,3,2\n")
    assert path.times.tolist() == [0, 1, 2]
    assert path.positions[1].tolist() == [4, 5, 6]
    assert "order" in path.notes[0]


def test_a_header_finds_the_rotation_and_leaves_other_columns_out(read):
    path = read("label angle az ay ax z y x t\na 0 0 0 0 3 2 1 0\nb 180 1 0 0 6 5 4 1\n")
    assert path.positions[1].tolist() == [4, 5, 6]
    assert_allclose(path.rotations[1], [0, 0, 0, 1], atol=1e-12)
    assert "left out: label" in path.notes[1]


def test_a_header_with_other_units_is_reported(read):
    assert "says 'frame'" in read("frame x y z\n" + CLEAN).notes[0]


def test_missing_file_folder_and_unknown_axis(tmp_path, read):
    with pytest.raises(InputError, match=r"no file .*nowhere"):
        read_leader(tmp_path / "nowhere.txt")
    with pytest.raises(InputError, match="is a folder"):
        read_leader(tmp_path)
    with pytest.raises(InputError, match="no up axis 'x'"):
        read(CLEAN, up="x")


def test_an_open_path_is_closed_by_the_mean_interval(read):
    path = read("1 0 0 0\n2 1 0 0\n5 3 4 0\n")
    assert path.times.tolist() == [1, 2, 5, 7]
    assert path.positions[-2:].tolist() == [[3, 4, 0], [0, 0, 0]]
    assert "ends 5 m from its start" in path.notes[0]


def test_rounding_does_not_open_a_path(read):
    path = read("0 1 0 0\n1 -1 0 0\n2 1 -2.4e-16 0\n")
    assert path.positions.tolist() == [[1, 0, 0], [-1, 0, 0], [1, 0, 0]]
    assert path.notes == ()


def test_y_up_turns_positions_and_axes(read):
    path = read("0 1 2 3 0 0 0 0\n1 4 5 6 0 2 0 90\n2 7 8 9 0 0 1 180\n", up="y")
    half = np.sqrt(0.5)
    assert path.positions[:2].tolist() == [[1, -3, 2], [4, -6, 5]]
    expected = [[1, 0, 0, 0], [half, 0, 0, half], [0, 0, -1, 0], [1, 0, 0, 0]]
    assert_allclose(path.rotations, expected, atol=1e-12)


@pytest.mark.parametrize(("angle", "notes"), [(360, 0), (90, 1)])
def test_a_closed_path_ends_in_its_first_orientation(read, angle, notes):
    path = read(f"0 0 0 0 0 0 1 0\n1 1 0 0 0 0 1 45\n2 0 0 0 0 0 1 {angle}\n")
    assert path.times.tolist() == [0, 1, 2]
    assert_array_equal(path.rotations[-1], path.rotations[0])
    assert len(path.notes) == notes
