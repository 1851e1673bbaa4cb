"""Tiny wheels with the names of the bundled ones, so that a zip is built without a download."""

import zipfile

from scripts.tooling import wheels

# The tags as Numba publishes them. The Linux ones are compound, which a filter could trip on.
PUBLISHED_TAGS = {
    "linux-x64": "manylinux_2_27_x86_64.manylinux_2_28_x86_64",
    "linux-arm64": "manylinux_2_27_aarch64.manylinux_2_28_aarch64",
    "windows-x64": "win_amd64",
    "windows-arm64": "win_arm64",
    "macos-arm64": "macosx_12_0_arm64",
}
COMPILED = ("numba", "llvmlite", "scipy", "scikit-learn")


def cached_wheels(cache, target):
    folder = cache / str(target)
    folder.mkdir(parents=True)
    python = "cp" + target.python.replace(".", "")
    for name, version in wheels.pins(wheels.BUNDLED + wheels.MARKDOWN).items():
        compiled = f"{python}-{python}-{PUBLISHED_TAGS[target.platform]}"
        tags = compiled if name in COMPILED else "py3-none-any"
        path = folder / f"{name.replace('-', '_')}-{version}-{tags}.whl"
        with zipfile.ZipFile(path, "w") as wheel:
            wheel.writestr(f"stand_in_{name.replace('-', '_')}.py", f"TARGET = '{target}'")
            wheel.writestr(f"{name.replace('-', '_')}-{version}.dist-info/RECORD", "")
    return wheels.fetch(target, cache)
