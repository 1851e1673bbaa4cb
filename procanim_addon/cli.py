"""The `procanim` command, also reached by `blender -c procanim` and by scripts/bake.py."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from typing import NoReturn

from .core.base.errors import InputError, ProcAnimError
from .core.base.typed_text import frame_range, picture_size
from .core.pipeline.film.shot_list import RATES
from .core.pipeline.frame_folder import KEEP_CHOICES, QUALITIES
from .terminal import leave, use_utf8

#: `procanim flock`'s flags keep the classic program's names. Each sets one of ours.
FLOCK_FLAGS = {
    "nboids": "count",
    "collision": "avoidance",
    "velocitym": "alignment",
    "centering": "cohesion",
    "follow": "follow",
    "range": "range",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def _frames(text: str) -> tuple[int, int]:
    ends = frame_range(text)
    if not ends or ends[1] < ends[0]:
        raise argparse.ArgumentTypeError(f"'{text}' is not a range from first to last, like 1-72")
    return ends


def _size(text: str) -> tuple[int, int]:
    sides = picture_size(text)
    if not sides or not all(16 <= side <= 16384 for side in sides):
        raise argparse.ArgumentTypeError(f"'{text}' is not a size of 16 to 16384, like 1280x720")
    return sides


def parser() -> argparse.ArgumentParser:
    program = _Parser(prog="procanim", description="Procedural animation for Blender.")
    commands = program.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *shared: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if "blend" in shared:
            sub.add_argument("blend", nargs="?", help="a .blend; by default the one Blender opened")
            sub.add_argument("--scene", help="by default the one that was active when it was saved")
            sub.add_argument(
                "--trust-scripts", action="store_true", help="run the file's own Python"
            )
        if "set" in shared:
            sub.add_argument(
                "--set",
                action="append",
                default=[],
                metavar="NAME.setting=VALUE",
                help="change a setting; leave out NAME. if there is only one simulation",
            )
        if "frames" in shared:
            sub.add_argument("--frames", type=_frames, metavar="A-B")
        for quality in {"draft", "final"}.intersection(shared):
            sub.add_argument("--quality", choices=QUALITIES, default=quality)
            sub.add_argument("--keep-frames", choices=KEEP_CHOICES, help="in a folder by the video")
        return sub

    command("presets", "list the presets")
    command("prepare", "compile all the solvers now, so that no bake has to")

    demo = command("demo", "bake and render a preset in its demo set", "set", "frames", "draft")
    demo.add_argument("preset", nargs="?", default="murmuration")
    demo.add_argument("-o", "--output", help="by default PRESET.mp4")

    new = command("new", "save a preset in its demo set as a .blend", "set")
    new.add_argument("preset")
    new.add_argument("-o", "--output", required=True)

    for staging in (demo, new):
        staging.add_argument(
            "--clips", metavar="FOLDER", help="for walk_path: BVH, FBX or glTF clips of your own"
        )

    bake = command("bake", "bake a file's simulations and save it", "blend", "set", "frames")
    bake.add_argument("--object", action="append", metavar="NAME", help="only this one; repeatable")
    bake.add_argument("--resume", action="store_true", help="continue unfinished bakes")

    render = command("render", "render a baked file to an mp4", "blend", "frames", "final")
    render.add_argument("-o", "--output", required=True)

    info = command("info", "show a file's simulations and their bakes", "blend")
    info.add_argument("--json", action="store_true")

    takes = command("takes", "list the bakes that are kept, or go back to one", "blend")
    takes.add_argument("--use", metavar="TAKE", help="play this take, and save the file")
    clean = command("clean", "list the takes that no known file uses, or delete them", "blend")
    clean.add_argument(
        "--take", action="append", default=[], help="this one, even if used elsewhere; repeatable"
    )
    clean.add_argument("--delete", action="store_true", help="delete what is listed")
    for listing in (takes, clean):
        listing.add_argument("--object", metavar="NAME", help="only this simulation's")

    cache = command("cache", "show where a file keeps its bakes, or change that", "blend")
    where = cache.add_mutually_exclusive_group()
    where.add_argument("--folder", help="keep them in a subfolder of this, and save the file")
    where.add_argument("--beside", action="store_true", help="keep them beside the file again")
    cache.add_argument("--no-move", action="store_true", help="leave existing bakes where they are")

    flock = command("flock", "bake a flock behind a leader file", "set", "frames", "draft")
    flock.add_argument("--leader", required=True, metavar="FILE", help="lines of t x y z")
    flock.add_argument("--loops", type=int, default=1, metavar="N")
    flock.add_argument("--up", choices=("y", "z"), default="z", type=str.lower)
    for flag, setting in FLOCK_FLAGS.items():
        flock.add_argument(f"--{flag}", metavar=setting.upper())
    flock.add_argument("-o", "--output", required=True, help="a .blend or an .mp4")

    wedge = command("wedge", "bake and compare combinations of values", "blend", "set", "frames")
    wedge.add_argument(
        "--vary",
        action="extend",
        nargs="+",
        default=[],
        metavar="NAME.setting=A,B,C",
        help="the values to try; repeatable. Separate vectors with ;",
    )
    wedge.add_argument("-o", "--output", required=True, metavar="FOLDER")
    wedge.add_argument("--quality", choices=QUALITIES, default="draft")
    wedge.add_argument("--size", type=_size, metavar="WxH", help="of each variant's picture")
    wedge.add_argument(
        "--apply", type=int, metavar="N", help="give the .blend the values of FOLDER's variant N"
    )

    for spread in (bake, render, wedge):
        spread.add_argument(
            "--scheduler", metavar="ADDRESS", help="spread the work over this Dask cluster"
        )

    publish = command("publish", "write a file's bakes as USD", "blend")
    publish.add_argument("--object", action="append", metavar="NAME", help="only this; repeatable")
    publish.add_argument("-o", "--output", metavar="FOLDER", help="by default beside the .blend")
    publish.add_argument("--play", action="store_true", help="play from the USD, and save the file")

    pack = command("pack", "copy a file and all its caches into one folder", "blend")
    pack.add_argument("-o", "--output", required=True, metavar="FOLDER")

    film = command("film", "join shots into one mp4 with sound")
    film.add_argument(
        "shots", nargs="+", metavar="SHOT", help="a .blend, .blend:SCENE, a clip, or one TOML list"
    )
    film.add_argument("--audio", metavar="FILE", help="music, from the start")
    film.add_argument(
        "--sound", action="append", default=[], metavar="FILE@SECONDS", help="repeatable"
    )
    film.add_argument("--fade", type=float, metavar="SECONDS", help="cross-fade in place of cuts")
    film.add_argument("--max-seconds", type=float, metavar="S", help="refuse a longer film")
    film.add_argument("--trust-scripts", action="store_true", help="run the files' own Python")
    film.add_argument("-o", "--output", help="an .mp4; needed unless the list names one")

    showreel = command("showreel", "build a film of every kind of simulation from the presets")
    showreel.add_argument("-o", "--output", default="showreel.mp4")

    for cut in (film, showreel):
        cut.add_argument("--fps", type=float, choices=RATES, help="by default the shots' own")
        cut.add_argument("--size", type=_size, metavar="WxH")
        cut.add_argument("--quality", choices=QUALITIES)

    for writes_blend in (new, flock):
        writes_blend.add_argument("--force", action="store_true", help="replace an existing .blend")
    return program


def main(arguments: list[str] | None = None) -> int:
    """Run one command. Returns 0 on success, 2 on bad input and 1 on failure."""
    use_utf8()
    try:
        options = parser().parse_args(arguments)
        from . import commands  # Only now: importing bpy takes a second.

        commands.execute(options)
    except SystemExit as done:  # --help
        return int(done.code or 0)
    except ProcAnimError as error:
        print(f"procanim: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("procanim: interrupted. Finished frames are kept.", file=sys.stderr)
        return 1
    return 0


def run() -> NoReturn:
    """Run the command line as the console script, and exit."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # How render farms say Ctrl-C.
    try:
        code = main()
    except ImportError as error:
        print(
            f"procanim: Blender's Python module does not load: {error}. If that names a system "
            "library, install it; on Debian and Ubuntu: apt install libxi6 libxkbcommon0 libsm6 "
            "libxrender1 libxxf86vm1 libxfixes3 libgl1",
            file=sys.stderr,
        )
        code = 1
    # Blender prints to stdout as it quits, which would follow `info --json`.
    sys.stdout.flush()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    leave(code)
