"""Saving a preset replaces only the one of that very name."""

import unicodedata

import pytest

from procanim_addon.core.base.errors import InputError
from procanim_addon.core.pipeline import presets


@pytest.fixture
def save(tmp_path):
    return lambda name, count: presets.save(
        name, "flock", {"count": count}, "fish_school", tmp_path
    )


def own(folder):
    return [n for n, path in presets.paths(folder).items() if not presets.is_built_in(path)]


def count_of(name, folder):
    return presets.load(name, folder).settings["count"]


def by_hand(folder, file, count):
    (folder / "flock").mkdir(exist_ok=True)
    (folder / "flock" / file).write_text(f"format = 1\n[settings]\ncount = {count}\n")
    return folder / "flock" / file


@pytest.mark.parametrize(
    "names",
    [
        ["wind +5", "wind -5", "wind 5", "wind 5 2", "wind.5"],
        ["a/b", "a\\b", "a:b", "../a b", 'a "b"'],
        ["कि", "की", "का"],
        ["bird 🐦", "bird 🐟"],
        ["x" * 300 + "1", "x" * 300 + "2", "𠀀" * 300],
        ["con", "NUL", "com1", "aux.", "fish-school"],
    ],
)
def test_each_name_keeps_its_own_settings(tmp_path, save, names):
    files = [save(name, 99) for name in names]
    assert [save(name, count) for count, name in enumerate(names, 1)] == files
    assert [count_of(name, tmp_path) for name in names] == list(range(1, len(names) + 1))
    assert sorted(count_of(n, tmp_path) for n in own(tmp_path)) == list(range(1, len(names) + 1))
    assert {file.parent for file in files} == {tmp_path / "flock"}
    assert not {file.stem for file in files} & {"con", "nul", "com1", "aux"}
    presets.delete(names[1], tmp_path)
    assert [file.exists() for file in files] == [name != names[1] for name in names]


def test_a_name_does_not_answer_for_another(tmp_path, save):
    save("wind +5", 1)
    with pytest.raises(InputError, match="no preset 'wind -5'"):
        presets.load("wind -5", tmp_path)


@pytest.mark.parametrize("other", ["big flock", "BIG FLOCK", "Big_Flock"])
def test_a_name_that_a_menu_would_show_alike_is_refused(tmp_path, save, other):
    save("Big Flock", 1)
    with pytest.raises(InputError, match="too like your preset 'Big Flock'"):
        save(other, 2)
    assert count_of("big_flock", tmp_path) == 1


def test_accents_are_the_same_however_they_are_composed(tmp_path, save):
    assert save("été", 1) == save(unicodedata.normalize("NFD", "été"), 2)


def test_presets_of_the_first_release_keep_their_names(tmp_path, save):
    by_hand(tmp_path, "wind_5.toml", 7)
    save("wind -5", 8)
    assert [count_of(n, tmp_path) for n in ("wind_5", "wind +5", "wind -5")] == [7, 7, 8]


def test_capitals_in_a_files_name_make_no_second_preset(tmp_path, save):
    path = by_hand(tmp_path, "Mine.TOML", 7)
    assert (own(tmp_path), count_of("mine", tmp_path)) == (["Mine"], 7)
    assert save("Mine", 8) == path
    assert list(path.parent.iterdir()) == [path]


def test_a_copied_file_goes_by_its_new_name(tmp_path, save):
    path = save("wind +5", 1)
    path.with_name("gale.toml").write_bytes(path.read_bytes())
    assert own(tmp_path) == ["gale", "wind +5"]
