"""scripts/build.py makes a repository that Blender installs and updates from, on loopback."""

import functools
import http.server
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest

from scripts.tooling import ROOT, extension, extension_cli, processes, repository, wheels
from scripts.tooling.errors import SetupError, UsageError
from scripts.tooling.wheels import Target
from support.stand_in_wheels import cached_wheels


def copy_of_checkout(folder):
    """Copy what a build reads. Stand-ins fill the cache of wheels."""
    for name in ("procanim_addon", "presets", "docs", "scripts"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in (extension.MANIFEST, "pyproject.toml", "LICENSE", "README.md", "CHANGELOG.md"):
        shutil.copy(ROOT / name, folder)
    for target in wheels.targets():
        cached_wheels(folder / "build" / "wheels", target)
    return folder


def build(checkout, *arguments):
    subprocess.run([sys.executable, checkout / "scripts" / "build.py", *arguments], check=True)
    entries = json.loads((checkout / "dist" / "index.json").read_text())["data"]
    return sorted((*e["platforms"], *e["python_versions"], e["version"]) for e in entries)


@pytest.fixture
def server(tmp_path):
    """The address of a server on loopback, and the folder that it serves."""
    folder = tmp_path / "served"
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}", folder
        running.shutdown()


def path_of(url):
    return Path(url2pathname(urlsplit(url).path))


@pytest.mark.exhaustive
@pytest.mark.each_bpy
def test_blender_installs_its_own_zip_from_the_repository_and_updates_it(tmp_path, server):
    (url, served), checkout = server, copy_of_checkout(tmp_path / "checkout")
    first = extension.manifest_field("version")
    assert build(checkout) == sorted((*target, first) for target in wheels.targets())
    shutil.copytree(checkout / "dist", served)

    manifest = checkout / extension.MANIFEST
    manifest.write_text(
        manifest.read_text().replace(f'\nversion = "{first}"', '\nversion = "99.0.0"')
    )
    with open(checkout / "procanim_addon" / "__init__.py", "a") as source:
        source.write("IS_NEW = True\n")
    assert build(checkout) == sorted((*target, "99.0.0") for target in wheels.targets())
    assert len(list((checkout / "dist" / "replaced").iterdir())) == len(wheels.targets())

    (home := tmp_path / "home with spaces").mkdir()
    script = [ROOT / "tests" / "support" / "subscriber.py", "--"]
    done = subprocess.run(
        [sys.executable, "-P", *script, f"{url}/index.json", served, checkout / "dist"],
        env={**os.environ, "BLENDER_USER_RESOURCES": str(home), "no_proxy": "127.0.0.1"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert processes.answer(done.stdout), done.stdout + done.stderr
    report = json.loads(processes.answer(done.stdout))

    for step, version in (("installed", first), ("updated", "99.0.0")):
        state = report[step]
        assert (state["version"], state["is_new_code"]) == (version, step == "updated")
        assert state["has_panel"]
        assert "-cp{}{}-".format(*sys.version_info) in state["wheels"][0]
    # Blender unpacks only the wheels that suit its platform.
    assert list(home.rglob("stand_in_numba.py"))

    assert "Allow Online Access" in report["offline"]
    assert "not saved" in report["online"]

    page = path_of(report["page"])
    assert page.is_relative_to(home)
    assert '<h2 id="herds">' in page.read_text("utf-8")
    forwarding = path_of(report["section"]).read_text()
    assert re.search('url=([^"]+)', forwarding)[1] == f"{report['page']}#herds"


@pytest.mark.parametrize("name", ["index.html", "index.json"])
def test_an_index_that_is_no_repositorys_is_not_overwritten(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(UsageError, match=f"{name} is not part of an extension repository"):
        repository.require_usable(tmp_path)


def test_a_target_is_listed_once_and_other_targets_stay(tmp_path):
    cli, folder = extension_cli.of_wheel(sys.executable), tmp_path / "dist"
    folder.mkdir()
    old, new = Target("linux-x64", "3.11"), Target("linux-x64", "3.13")
    for target in (old, new):
        extension.write_zip(
            folder / extension.zip_name(target, "0.0.1"), target, cached_wheels(tmp_path, target)
        )
    shutil.copy(folder / extension.zip_name(new, "0.0.1"), folder / extension.zip_name(new))
    with pytest.raises(SetupError, match=re.escape(extension.zip_name(new, "0.0.1"))):
        cli.write_index(folder)

    repository.set_aside_other_versions(folder, new)
    cli.write_index(folder)
    repository.require_usable(folder)
    listed = {
        entry["archive_url"] for entry in json.loads((folder / "index.json").read_text())["data"]
    }
    assert listed == {f"./{extension.zip_name(old, '0.0.1')}", f"./{extension.zip_name(new)}"}
    assert (folder / "replaced" / extension.zip_name(new, "0.0.1")).is_file()
