"""Run in a Blender of its own: subscribe to a repository, install from it, and update from it.

    subscriber.py -- URL SERVED_FOLDER NEXT_RELEASE_FOLDER

It prints what Blender has after each step, as JSON after "PROCANIM:".
"""

import importlib
import json
import os
import shutil
import sys
import tomllib
import webbrowser
from pathlib import Path

import bpy

MODULE = "bl_ext.studio.procanim"


def installed():
    addon = sys.modules[MODULE]
    manifest = tomllib.loads(Path(addon.__file__).with_name("blender_manifest.toml").read_text())
    return {
        "version": manifest["version"],
        "platforms": manifest["platforms"],
        "wheels": manifest["wheels"],
        "is_new_code": hasattr(addon, "IS_NEW"),
        "has_panel": hasattr(bpy.types, "PROCANIM_PT_scene"),
    }


def opened_by(page):
    urls = []
    webbrowser.open = lambda url: urls.append(url) or True
    bpy.ops.procanim.open_manual(page=page)
    return urls[0]


def cluster_refusal():
    """Return why the extension does not use a cluster. The file is unsaved, so it never tries."""
    api = importlib.import_module(f"{MODULE}.api")
    executor = importlib.import_module(f"{MODULE}.blender.bake.executor")
    try:
        with executor.on_cluster("no address"):
            return ""
    except api.ProcAnimError as error:
        return str(error)


def main(url, served, next_release):
    preferences = bpy.context.preferences
    repositories = preferences.extensions.repos
    # Before going online, so that Blender asks no server but the test's.
    while remote := [each for each in repositories if each.use_remote_url]:
        repositories.remove(remote[0])
    repositories.new(name="Studio", module="studio", remote_url=url)
    preferences.system.use_online_access = True

    bpy.ops.extensions.repo_sync_all()
    index = repositories.find("Studio")
    bpy.ops.extensions.package_install(repo_index=index, pkg_id="procanim", enable_on_install=True)
    report = {"installed": installed()}

    shutil.copytree(next_release, served, dirs_exist_ok=True)
    bpy.ops.extensions.repo_sync_all()
    bpy.ops.extensions.package_upgrade_all()
    report["updated"] = installed()

    report["online"] = cluster_refusal()
    preferences.system.use_online_access = False
    report["offline"] = cluster_refusal()
    report["page"], report["section"] = opened_by("flock"), opened_by("flock#herds")
    print(f"\nPROCANIM:{json.dumps(report)}", flush=True)


if __name__ == "__main__":
    try:
        main(*sys.argv[sys.argv.index("--") + 1 :])
    except Exception:
        sys.excepthook(*sys.exc_info())
    sys.stderr.flush()
    os._exit(0)  # The bpy wheel can hang as Python exits.
