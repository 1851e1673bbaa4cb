"""Build ProcAnim's extension zips into dist/, or build one and install it into Blender."""

from __future__ import annotations

import argparse
from pathlib import Path

from tooling import ROOT, blenders, errors, extension, validation, wheels
from tooling.errors import UsageError
from tooling.wheels import Target


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--platform", choices=list(wheels.PLATFORM_TAGS), help="build for this platform only"
    )
    parser.add_argument(
        "--python",
        choices=wheels.PYTHONS,
        help="build for this Python only: 3.11 for Blender 4.3 to 5.0, "
        "3.13 for Blender 5.1 and later and for Debian 13's 4.3",
    )
    parser.add_argument(
        "--install", action="store_true", help="build the zip for your Blender, install and enable"
    )
    parser.add_argument(
        "--blender", metavar="PATH", help="the Blender to install into and validate with"
    )
    parser.add_argument(
        "-o", "--output", metavar="FOLDER", type=Path, default=ROOT / "dist", help="default: dist/"
    )
    return parser.parse_args()


def build(target: Target, folder: Path, validator: list[str]) -> Path:
    """Build one zip. It gets its final name only once Blender has accepted it."""
    path = folder.resolve() / extension.zip_name(target)
    unchecked = path.with_suffix(".unchecked.zip")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        extension.write_zip(unchecked, target, wheels.fetch(target))
        validation.validate(unchecked, validator)
        unchecked.replace(path)
    finally:
        unchecked.unlink(missing_ok=True)
    print(f"Built {path} ({path.stat().st_size / 1e6:.0f} MB)", flush=True)
    return path


def install(given: str | None, folder: Path) -> None:
    blender = blenders.require(given)
    path = build(blender.target, folder, validation.validator(blender))
    blenders.install(blender, path)
    print(
        f"ProcAnim is installed and enabled in Blender {blender.version} ({blender.program}). "
        "If that Blender is open, restart it."
    )


def main() -> int:
    options = parse_arguments()
    if options.install:
        if options.platform or options.python:
            raise UsageError(
                "--install asks Blender for its platform and Python. "
                "Leave out --platform and --python."
            )
        install(options.blender, options.output)
        return 0
    targets = wheels.targets(options.platform, options.python)
    blender = blenders.require(options.blender) if options.blender else blenders.find()
    validator = validation.validator(blender)
    for target in targets:
        build(target, options.output, validator)
    return 0


if __name__ == "__main__":
    errors.exit_with(main)
