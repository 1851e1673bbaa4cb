"""A film's shot list and its timeline, which need no Blender."""

from dataclasses import replace
from fractions import Fraction

import pytest

from procanim_addon.core.base.errors import InputError
from procanim_addon.core.pipeline.film import shot_list, timeline
from procanim_addon.core.pipeline.film.shot_list import Shot, Sound
from procanim_addon.core.pipeline.film.timeline import Footage

LIST = """format = 1
output = "out/film.mp4"
fps = 30
size = [640, 360]
quality = "draft"
music = 'sound\\thème #1.wav'
music_volume = 0.5

[[shot]]
file = "a.blend:Wide: 2"
frames = "1001-1048"

[[shot]]
file = "../clip.mp4"
fade = 0.5

[[sound]]
file = "bang.wav"
at = 1.5
"""


def test_a_list_is_read_from_its_folder_and_survives_saving_elsewhere(tmp_path):
    (tmp_path / "film.toml").write_text(LIST, encoding="utf-8-sig", newline="\r\n")
    film = shot_list.load(tmp_path / "film.toml")
    assert film == shot_list.ShotList(
        (
            Shot(str(tmp_path / "a.blend"), "Wide: 2", (1001, 1048)),
            Shot(str(tmp_path.parent / "clip.mp4"), fade=0.5),
        ),
        (Sound(str(tmp_path / "bang.wav"), 1.5),),
        str(tmp_path / "out/film.mp4"),
        30,
        (640, 360),
        "draft",
        str(tmp_path / "sound/thème #1.wav"),
        0.5,
    )
    shot_list.save(film, tmp_path / "lists/copy.toml")
    assert '"../a.blend"' in (tmp_path / "lists/copy.toml").read_text(encoding="utf-8")
    assert shot_list.load(tmp_path / "lists/copy.toml") == film


def test_names_keep_their_own_dashes_and_spaces_where_the_rest_may_be_pasted(tmp_path):
    # macOS puts a narrow space into the name of every screen recording.
    shots = Shot(str(tmp_path / "at 9.41\u202fAM.mov")), Shot(str(tmp_path / "a.blend"), "1\u20132")
    path = tmp_path / "film.toml"
    shot_list.save(shot_list.ShotList(shots), path)
    with path.open("a", encoding="utf-8") as file:
        file.write('frames\u00a0= "\u22125\u20139"  # Tom\'s\n')
    assert shot_list.load(path).shots == (shots[0], replace(shots[1], frames=(-5, 9)))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "format = 2\nnovelty = 1", "newer ProcAnim"),
        ("music_volume", "musik_volume", "Did you mean 'music_volume'"),
        ("[[sound]]", "[[sounds]]", "Did you mean 'sound'"),
        ("[[sound]]", "[sound]", r"reads \[\[sound\]\]"),
        ("fade", "faed", "shot 2: There is no key 'faed'. Did you mean 'fade'"),
        ("fade = 0.5", "fade = -1", "fade cannot be -1"),
        ("fade = 0.5", "fade = nan", "fade cannot be nan"),
        ("fade = 0.5", "fade = 0,5", "line 15.*`fade = 0,5`"),
        ("fade = 0.5", 'scene = "A"', "no .blend"),
        ("at = 1.5", "fps = 24", "Move it to the top"),
        ("at = 1.5", "volume = 80", "up to 10"),
        ("fps = 30", "fps = 26", "one of the numbers 23.976, 24, 25"),
        ("fps = 30", "fade = 1", r"under a line that reads \[\[shot\]\]"),
        ("1001-1048", "9-2", "frames cannot be '9-2'"),
        ("[640, 360]", "[640]", "size cannot be"),
        ('"bang.wav"', '"fx\\bang.wav"', "Write / in place of"),
        ('"bang.wav"', '"C:\\sounds"', "Write / in place of"),
        ('file = "../clip.mp4"', "", "shot 2: it has no file"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    (tmp_path / "film.toml").write_text(LIST.replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=f"film.toml needs mending: .*{message}"):
        shot_list.load(tmp_path / "film.toml")


@pytest.mark.parametrize("fps", [24, 30])
def test_cuts_add_up_without_drift(fps):
    rates = [Fraction(24000, 1001), Fraction(25), Fraction(60)] * 100
    footage = [Footage(1001, 1007, float(rate), 64, 36) for rate in rates]
    places = timeline.lay_out([Shot("a.blend")] * len(rates), footage, fps)
    assert places[-1].end == round(sum(7 / rate for rate in rates) * fps)
    assert [place.start for place in places] == [0, *(place.end for place in places[:-1])]
    for place, rate in zip(places, rates, strict=True):
        assert abs(len(place.frames) - 7 / rate * fps) < 1
        assert place.frames[0] == 1001
        assert place.frames[-1] <= 1007


def test_fades_overlap_and_must_fit():
    def lay_out(*fades):
        shots = [Shot(f"{name}.blend", fade=fade) for name, fade in zip("abc", fades, strict=True)]
        return timeline.lay_out(shots, [Footage(1, 24, 24, 64, 36)] * 3, 24)

    assert [(p.start, p.fade, p.end) for p in lay_out(0.25, 0.5, 0.5)] == [
        (0, 6, 24),
        (12, 12, 36),
        (24, 12, 48),
    ]
    with pytest.raises(InputError, match=r"Shot 2, b.blend, lasts 1 s.* take 1.1 s"):
        lay_out(0, 0.5, 0.6)
