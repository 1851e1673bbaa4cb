"""Make the README's pictures from the frames of a finished showreel. It needs ffmpeg.

python scripts/run.py showreel --size 640x360
python scripts/gallery.py showreel.mp4
"""

from __future__ import annotations

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

IMAGES = Path(__file__).parent.parent / "docs" / "images"
MAX_BYTES = 3_200_000
_ANIMATION, _SHEET = "showreel.webp", "showreel.jpg"
_MOVING = "powder_keg"
#: A frame of each, three to a row.
_STILLS = {
    "murmuration": 80,
    "fish_school": 56,
    "snowdrift": 72,
    "curve_types": 50,
    "jelly_cube": 40,
    "cape": 73,
    "walk_path": 162,
    "sparks": 30,
    "fireworks": 64,
}


def frames_of(film: Path, preset: str) -> list[Path]:
    """Return the frames that the film kept of a shot, at the largest size that it has."""
    folders = film.with_name(f"{film.stem}_shots").glob(f"{preset}_*")
    renders = [frames for folder in folders if (frames := sorted(folder.glob("frame_*.png")))]
    if not renders:
        sys.exit(f"{film} has no frames of {preset}. Run: procanim showreel -o {film}")
    return max(renders, key=lambda frames: sum(frame.stat().st_size for frame in frames))


def still_of(film: Path, preset: str) -> Path:
    still = frames_of(film, preset)[0].with_name(f"frame_{_STILLS[preset]:04}.png")
    if not still.is_file():
        sys.exit(f"There is no {still}. Finish the showreel, with its shots as it cuts them.")
    return still


def encode(frames: list[Path], output: Path, options: str) -> None:
    command = ["ffmpeg", "-y", "-v", "error", "-f", "image2pipe", "-framerate", "24", "-i", "-"]
    pictures = b"".join(frame.read_bytes() for frame in frames)
    if subprocess.run([*command, *options.split(), output], input=pictures, check=False).returncode:
        sys.exit(f"ffmpeg could not write {output.name}. It must be a build with libwebp.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("film", type=Path, help="the showreel's mp4")
    parser.add_argument("-o", "--output", type=Path, default=IMAGES, metavar="FOLDER")
    options = parser.parse_args()
    if not shutil.which("ffmpeg"):
        sys.exit("The gallery is made with ffmpeg. Install it, and put it on the PATH.")
    moving = frames_of(options.film, _MOVING)
    stills = [still_of(options.film, preset) for preset in _STILLS]
    with tempfile.TemporaryDirectory() as scratch:
        animation, sheet = made = Path(scratch, _ANIMATION), Path(scratch, _SHEET)
        encode(stills, sheet, "-vf scale=426:-2:flags=area,tile=3x3 -frames:v 1 -q:v 3")
        for quality in range(80, 0, -10):
            encode(moving, animation, f"-vf scale=640:-2 -c:v libwebp -quality {quality} -loop 0")
            if (size := sum(file.stat().st_size for file in made)) < MAX_BYTES:
                break
        else:
            sys.exit(f"The gallery would take {size / 1e6:.1f} MB. Shorten the shot {_MOVING}.")
        options.output.mkdir(parents=True, exist_ok=True)
        for file in made:
            shutil.copyfile(file, options.output / file.name)
    print(f"Wrote {_ANIMATION} and {_SHEET} in {options.output}: {size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
