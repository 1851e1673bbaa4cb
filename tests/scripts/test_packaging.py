"""The extension zips and the wheel. Tiny stand-ins replace the bundled wheels."""

import importlib.metadata
import json
import os
import runpy
import shutil
import subprocess
import sys
import tarfile
import tomllib
import zipfile

import pytest
from packaging.requirements import Requirement

from scripts.tooling import (
    ROOT,
    blenders,
    environment,
    extension,
    extension_cli,
    manual,
    pythons,
    wheels,
)
from scripts.tooling.errors import SetupError, UsageError
from scripts.tooling.wheels import Target
from support.stand_in_wheels import PUBLISHED_TAGS, cached_wheels

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="uses shell scripts")

LINUX = Target("linux-x64", "3.13")
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def preset_names():
    return {path.relative_to(ROOT).as_posix() for path in ROOT.glob("presets/*/*.toml")}


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


@pytest.fixture(scope="module")
def validator():
    return extension_cli.of_wheel(sys.executable)


def test_the_scripts_and_pyproject_agree():
    assert set(environment.LINES) == set(pythons.PYTHON_FOR_BPY)
    for line, python in pythons.PYTHON_FOR_BPY.items():
        assert f"bpy=={line}.*; python_version == '{python}'" in PROJECT["dependencies"]
    others = {entry for entry in PROJECT["dependencies"] if not entry.startswith("bpy")}
    assert others == {f"{name}=={version}" for name, version in wheels.pins().items()}


def test_all_that_the_bundled_packages_need_is_bundled_but_numpy():
    needed = {
        requirement.name
        for name in wheels.BUNDLED
        for requirement in map(Requirement, importlib.metadata.requires(name) or ())
        if not requirement.marker or requirement.marker.evaluate({"extra": ""})
    }
    assert needed - set(wheels.BUNDLED) == {"numpy"}


def test_the_zip_has_the_layout_and_manifest_that_blender_needs(tmp_path, validator):
    bundled = cached_wheels(tmp_path, LINUX)
    path = tmp_path / extension.zip_name(LINUX)
    extension.write_zip(path, LINUX, bundled)
    validator.validate(path)

    with zipfile.ZipFile(path) as archive:
        names = set(archive.namelist())
        manifest = tomllib.loads(archive.read("blender_manifest.toml").decode())
        assert [archive.read(name.removeprefix("./")) for name in manifest["wheels"]] == [
            wheel.read_bytes() for wheel in bundled
        ]
    assert {"__init__.py", "core/__init__.py", "LICENSE"} | preset_names() <= names
    assert {"manual/index.html", "manual/docs/flock.html"} <= names
    assert not [name for name in names if "__pycache__" in name or "numpy" in name]
    assert path.name == f"procanim-{manifest['version']}-linux-x64-py3.13.zip"
    assert manifest["blender_version_min"] == "4.3.0"
    assert manifest["platforms"] == ["linux-x64"]
    assert list(manifest["permissions"]) == ["files", "network"]


def test_the_manifest_credits_each_bundled_package_with_its_own_licence():
    lines = tomllib.loads((ROOT / extension.MANIFEST).read_text())["copyright"][1:]
    credits = (line.removesuffix(")").rpartition("(")[2].split(", ") for line in lines)
    credited = {name.lower(): licence for name, licence in credits}
    assert set(credited) == set(wheels.BUNDLED)
    for name, licence in credited.items():
        assert importlib.metadata.metadata(name).get("License-Expression", licence) == licence


def test_the_validator_rejects_a_bad_manifest(tmp_path, validator):
    with zipfile.ZipFile(tmp_path / "bad.zip", "w") as archive:
        archive.writestr("__init__.py", "")
        manifest = extension.manifest_for(LINUX, []).replace('"Physics"', '"Phyzics"')
        archive.writestr("blender_manifest.toml", manifest)
    with pytest.raises(SetupError, match="Phyzics"):
        validator.validate(tmp_path / "bad.zip")


def test_blender_accepts_each_zips_wheels_for_its_own_platform_and_python(tmp_path, validator):
    blender = runpy.run_path(validator.command[1])
    accepted = blender["paths_filter_wheels_by_platform"]
    for target in wheels.targets():
        names = [wheel.name for wheel in cached_wheels(tmp_path, target)]
        assert [name for name in PUBLISHED_TAGS if accepted(names, name) == names] == [
            target.platform
        ]
        assert blender["python_versions_from_wheels"](names) == {
            tuple(blenders.numbers(target.python))
        }


def test_an_oversized_zip_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(extension, "MAX_BYTES", 1000)
    with pytest.raises(SetupError, match="at most"):
        extension.write_zip(tmp_path / "big.zip", LINUX, [])


def test_options_narrow_the_targets():
    assert wheels.targets("linux-x64", "3.13") == [LINUX]
    assert wheels.targets("windows-arm64") == [Target("windows-arm64", "3.13")]
    assert {target.platform for target in wheels.targets(python="3.11")} >= {
        "linux-x64",
        "windows-x64",
        "macos-arm64",
    }


def fake_blender(path, version, system="Linux", machine="x86_64", python=(3, 13)):
    """Return a program that answers every question with this description, and exits with 0."""
    reply = json.dumps([version, system, machine, python])
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\necho 'Blender banner'\necho 'PROCANIM:{reply}'\n")
    path.chmod(0o755)
    return str(path)


@posix_only
@pytest.mark.parametrize(
    ("version", "system", "machine", "python", "expected"),
    [
        ((4, 3, 2), "Linux", "x86_64", (3, 13), "linux-x64-py3.13"),
        ((4, 5, 0), "Darwin", "arm64", (3, 11), "macos-arm64-py3.11"),
        ((5, 2, 0), "Windows", "amd64", (3, 13), "windows-x64-py3.13"),
    ],
)
def test_the_zip_follows_what_blender_says(tmp_path, version, system, machine, python, expected):
    fake_blender(tmp_path / "blender", version, system, machine, python)
    assert str(blenders.require(str(tmp_path)).target) == expected


@posix_only
def test_an_old_blender_is_passed_over_or_explained(tmp_path, monkeypatch):
    programs = [fake_blender(tmp_path / "old", (3, 4, 1))]
    monkeypatch.setattr(blenders, "candidates", lambda: programs)
    assert blenders.find() is None
    with pytest.raises(UsageError, match=r"Blender 3\.4\.1, and ProcAnim needs 4\.3\.0"):
        blenders.require(None)
    programs.append(fake_blender(tmp_path / "new", (4, 5, 0)))
    assert blenders.require(None).version == "4.5.0"


@posix_only
def test_an_install_that_leaves_the_add_on_disabled_is_a_failure(tmp_path):
    blender = blenders.require(fake_blender(tmp_path / "blender", (4, 5, 0)))
    with pytest.raises(SetupError, match="did not enable ProcAnim"):
        blenders.install(blender, tmp_path / "procanim.zip")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--install", "--blender", "no-such-blender"], "no Blender at no-such-blender"),
        (["--install", "--blender", sys.executable], "did not start as Blender"),
        (["--install", "--python", "3.11"], "Leave out --platform and --python"),
        (["--platform", "windows-arm64", "--python", "3.11"], "no wheel for windows-arm64"),
    ],
)
def test_build_refuses_bad_input_with_a_message(arguments, expected):
    result = run(sys.executable, ROOT / "scripts" / "build.py", *arguments)
    assert result.returncode == 2
    assert expected in result.stderr
    assert "Traceback" not in result.stderr


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """A wheel built from the sdist, so that a file which either of them leaves out is missed."""
    folder = tmp_path_factory.mktemp("wheel")
    hatchling = [sys.executable, "-m", "hatchling", "build", "--directory", folder, "--target"]
    subprocess.run([*hatchling, "sdist"], cwd=ROOT, check=True)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as sdist:
        # Early 3.11 releases, Debian 12's among them, have no `filter` argument.
        sdist.extraction_filter = getattr(tarfile, "data_filter", None)
        sdist.extractall(folder / "source")
    subprocess.run([*hatchling, "wheel"], cwd=next((folder / "source").iterdir()), check=True)
    shutil.rmtree(folder / "source")
    return next(folder.glob("*.whl"))


def test_the_wheel_has_one_package_with_the_presets_and_the_manual_inside(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
    metadata = f"procanim-{extension.manifest_field('version')}.dist-info"
    assert {name.split("/")[0] for name in names} == {"procanim_addon", metadata}
    assert "procanim_addon/presets/flock/murmuration.toml" in names
    assert {f"procanim_addon/{name}" for name in preset_names()} <= names
    assert {f"procanim_addon/manual/{name}" for name in manual.files()} <= names


def test_an_installed_wheel_lists_its_presets_outside_the_checkout(wheel, tmp_path):
    site = tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--no-compile"]
    subprocess.run([*pip, "--target", site, wheel], check=True)
    outside = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(site)}}
    origin = run(sys.executable, "-c", "import procanim_addon as p; print(p.__file__)", **outside)
    assert origin.stdout.startswith(str(site))

    result = run(next(site.glob("bin/procanim*")), "presets", **outside)
    assert result.returncode == 0, result.stderr
    assert "murmuration" in result.stdout
