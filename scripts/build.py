"""Build ProcAnim's zips and their extension repository in dist/, or install one into Blender."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from tooling import ROOT, blenders, errors, extension, extension_cli, repository, wheels
from tooling.errors import UsageError
from tooling.extension_cli import ExtensionCli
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


def build_zip(target: Target, folder: Path, cli: ExtensionCli) -> Path:
    """Build one zip. It gets its final name only once Blender has accepted it."""
    path = folder / extension.zip_name(target)
    unchecked = folder / f".{path.name}"  # The index passes over such a name.
    try:
        extension.write_zip(unchecked, target, wheels.fetch(target))
        cli.validate(unchecked)
        unchecked.replace(path)
    finally:
        unchecked.unlink(missing_ok=True)
    repository.set_aside_other_versions(folder, target)
    print(f"Built {path} ({path.stat().st_size / 1e6:.0f} MB)", flush=True)
    return path


def build(targets: list[Target], folder: Path, cli: ExtensionCli) -> list[Path]:
    """Build the zips, and index them with those that the folder has for other targets."""
    folder = folder.resolve()
    repository.require_usable(folder)
    sys.path[:0] = map(str, wheels.fetch(targets[0], names=wheels.MARKDOWN))
    folder.mkdir(parents=True, exist_ok=True)
    paths = [build_zip(target, folder, cli) for target in targets]
    cli.write_index(folder)
    print(f"Blender can subscribe to {folder / repository.INDEX}", flush=True)
    return paths


def install(given: str | None, folder: Path) -> None:
    blender = blenders.require(given)
    (path,) = build([blender.target], folder, extension_cli.find(blender))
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
    build(targets, options.output, extension_cli.find(blender))
    return 0


if __name__ == "__main__":
    errors.exit_with(main)
