"""Tests the installed extension in a real Blender: python3 tests/window/run.py OUTPUT_FOLDER

It needs `blender` with ProcAnim installed, xvfb-run and xdotool. Screenshots land in the folder.
"""

import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
BAKE = HERE.parents[1] / "scripts" / "bake.py"
_DISPLAYS = itertools.count(100, 5)


def run(*command, code=0):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    output = done.stdout + done.stderr
    assert done.returncode == code, f"{command} exited with {done.returncode}:\n{output}"
    assert "Traceback" not in output, output
    return output


def in_window(script, height, *arguments, kernels=None, prepare=False):
    folder = tempfile.mkdtemp(dir=arguments[0])
    screen = f"-screen 0 1280x{height}x24 -fbdir {folder}"
    # xvfb-run looks for a free display from this number on, and two at once would find the same.
    xvfb = ("env", f"SCREEN_FOLDER={folder}", "xvfb-run", "-n", next(_DISPLAYS), "-a", "-s", screen)
    if kernels:
        xvfb = ("env", f"NUMBA_CACHE_DIR={kernels}", *xvfb)
    if prepare:
        xvfb = ("env", "-u", "PROCANIM_PREPARE", *xvfb)
    window = ("--window-geometry", 0, 0, 1280, height)
    script = ("--python", HERE / script, "--", *arguments)
    output = run(*xvfb, "blender", *window, *script)
    assert "WINDOW TEST PASSED" in output, output
    print("\n".join(line for line in output.splitlines() if line.startswith("ok ")))


def headless(folder):
    shot = folder / "project" / "shot.blend"
    run("blender", "-c", "procanim", "new", "follow_leader", "-o", shot)
    run("blender", "-b", shot, "--python", BAKE, "--", "bake", "--frames", "1-12")
    output = run("blender", "-b", shot, "--python", BAKE, "--", "--set", "rnage=1", code=2)
    assert "Did you mean 'range'?" in output
    print("ok blender -b --python scripts/bake.py")

    moved = Path(shutil.move(shot.parent, folder / "moved")) / shot.name
    output = run("blender", "-c", "procanim", "info", moved, "--json")
    report, _ = json.JSONDecoder().raw_decode(output[output.index("{") :])
    assert [(s["state"], s["frames_done"]) for s in report["simulations"]] == [("baked", 12)]
    count = (
        "import bpy; bpy.context.scene.frame_set(9); graph = bpy.context.evaluated_depsgraph_get();"
        "boids = (i.is_instance and i.object.type == 'MESH' for i in graph.object_instances);"
        "print('boids', sum(boids))"
    )
    assert "boids 1500" in run("blender", "-b", moved, "--python-expr", count)
    print("ok a moved project plays")

    leader = folder / "leader.txt"
    leader.write_text("0 0 0 0\n0.5 3 0 1\n1 0 3 0\n")
    video = folder / "flock.mp4"
    run("blender", "-c", "procanim", "flock", "--leader", leader, "--frames", "1-2", "-o", video)
    assert b"avc1" in video.read_bytes()
    print("ok blender -c procanim flock")


def main():
    pictures = Path(sys.argv[1]).resolve()
    pictures.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(folder, "kernels")))
        os.environ["PROCANIM_PREPARE"] = "0"  # It would take the cores from the other window.
        Path(folder, "clicks").mkdir()

        def with_flocks():
            none_yet = Path(folder, "first kernels")  # So that it has to compile.
            in_window("clicks.py", 1400, pictures, Path(folder, "clicks"), kernels=none_yet)
            for script in ("live.py", "wedges.py", "publishing.py", "film.py", "takes.py"):
                in_window(script, 1400, pictures)
            in_window("preferences.py", 1400, pictures)
            in_window("panels.py", 2100, pictures)
            headless(Path(folder))

        # Two at a time, since each mostly waits or compiles on one core.
        with ThreadPoolExecutor(2) as pool:
            started = [pool.submit(with_flocks)]
            for kind in ("explosion", "snow", "springs", "emitter", "motion", "smoke", "crowd"):
                started.append(pool.submit(in_window, f"{kind}.py", 2100, pictures))
            started.append(pool.submit(in_window, "particles.py", 2100, pictures))
            started.append(pool.submit(in_window, "curves.py", 900, pictures))
            for each in started:
                each.result()
        # These disable the extension, and Blender then takes its wheels from every other window.
        in_window("colliders.py", 900, pictures)
        in_window("watching.py", 1400, pictures)
        in_window("preparing.py", 1400, pictures, kernels=Path(folder, "none"), prepare=True)


if __name__ == "__main__":
    main()
