"""Turning the output of a failed pip or `import bpy` into a cause and a fix."""

from __future__ import annotations

import platform
import re

from .errors import tail

# What the bpy wheels link to and do not carry: library, Debian package, Fedora package.
SYSTEM_LIBRARIES = {
    "libGL.so.1": ("libgl1", "libglvnd-glx"),
    "libICE.so.6": ("libice6", "libICE"),
    "libSM.so.6": ("libsm6", "libSM"),
    "libX11.so.6": ("libx11-6", "libX11"),
    "libXext.so.6": ("libxext6", "libXext"),
    "libXfixes.so.3": ("libxfixes3", "libXfixes"),
    "libXi.so.6": ("libxi6", "libXi"),
    "libXrender.so.1": ("libxrender1", "libXrender"),
    "libXt.so.6": ("libxt6", "libXt"),
    "libgomp.so.1": ("libgomp1", "libgomp"),
    "libstdc++.so.6": ("libstdc++6", "libstdc++"),
    "libxkbcommon.so.0": ("libxkbcommon0", "libxkbcommon"),
}

NETWORK_TROUBLE = re.compile(
    r"NewConnectionError|NameResolutionError|ConnectTimeoutError|ReadTimeoutError|ProxyError"
    r"|SSLError|connection broken|Connection (reset|refused)|incomplete-download"
    r"|Network is unreachable|Failed to resolve",
    re.IGNORECASE,
)


def pip_failure(output: str, system: str | None = None) -> str:
    """Explain why pip failed to get wheels for `system` (default: this machine)."""
    if "No space left on device" in output or "not enough space" in output:
        return "The disk filled up while pip was working. Free about 2 GB and try again."
    missing = re.search(r"No matching distribution found for ([^\s;]+)", output)
    # Offline, pip also ends on "No matching distribution", but then it has seen no versions.
    saw_versions = re.search(r"from versions: \d", output)
    if NETWORK_TROUBLE.search(output) and not saw_versions:
        return (
            "pip could not reach the package index, which is needed once for the download. "
            "Check the network and try again; behind a proxy set HTTPS_PROXY, and for a mirror "
            "PIP_INDEX_URL."
        )
    if missing:
        system = system or platform.platform()
        return (
            f"The package index has no wheel of {missing.group(1)} for {system}. ProcAnim runs on "
            "x86-64 Linux with glibc 2.28 or later, x64 Windows, and macOS on Apple silicon with "
            "an arm64 Python. If this is one of those, check that `pip config list` names a "
            "complete index. Blender itself may still take the add-on: "
            "python scripts/build.py --install"
        )
    return f"pip failed. Deal with what it reports, then try again:\n{tail(output)}"


def import_failure(output: str, folder: str) -> str:
    """Explain why `import bpy` failed in the environment at `folder`."""
    missing = re.search(r"([\w+.-]+\.so[\d.]*): cannot open shared object file", output)
    if missing and missing.group(1) in SYSTEM_LIBRARIES:
        # The loader stops at the first gap, so name them all and spare the user a dozen rounds.
        debian, fedora = (" ".join(names) for names in zip(*SYSTEM_LIBRARIES.values()))
        return (
            f"Blender's bpy module needs the system library {missing.group(1)}. Install it with "
            f"the others that bpy uses, then run the same command again:\n"
            f"    Debian, Ubuntu:  sudo apt install {debian}\n"
            f"    Fedora, RHEL:    sudo dnf install {fedora}"
        )
    if missing:
        library = missing.group(1)
        return (
            f"Blender's bpy module needs the system library {library}. Install it, then run the "
            f"same command again:\n"
            f"    Debian, Ubuntu:  sudo apt install PACKAGE  (from: apt-file search {library})\n"
            f"    Fedora, RHEL:    sudo dnf install '{library}()(64bit)'"
        )
    if "DLL load failed" in output:
        return (
            "Blender's bpy module could not load a DLL, most often the Visual C++ runtime. "
            "Install it, then run the same command again:\n"
            "    winget install Microsoft.VCRedist.2015+.x64"
        )
    return f"`import bpy` failed. Delete {folder} and try again. It said:\n{tail(output)}"
