"""run.py and test.py: which Python they pick, when they set up again, and what they say."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from scripts.tooling import ROOT, diagnosis, environment, installer, pythons
from scripts.tooling.errors import SetupError

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="uses shell scripts or signals")

PYPROJECT = """
[project]
dependencies = ["bpy"]
optional-dependencies = { dev = ["pytest"] }
"""
CLI = """
import os, sys, time

def run():
    try:
        print(os.getcwd(), sys.argv[1:], flush=True)
        if sys.argv[1:] == ["wait"]:
            time.sleep(20)
    except KeyboardInterrupt:
        return 130
    return 7
"""
OFFLINE = """
WARNING: Retrying (Retry(total=0)) after connection broken by 'NewConnectionError(...)': /bpy/
ERROR: Could not find a version that satisfies the requirement bpy==4.5.* (from versions: none)
ERROR: No matching distribution found for bpy==4.5.*
"""
NO_WHEEL = """
ERROR: Could not find a version that satisfies the requirement numba==9 (from versions: 0.61.0)
ERROR: No matching distribution found for numba==9
"""
NO_LIBRARY = "libXi.so.6: cannot open shared object file: No such file or directory"


class Checkout:
    """A copy of the scripts with a stand-in package, a real venv and a stand-in for pip."""

    def __init__(self, root):
        self.root = root
        self.venv = root / ".venv"
        self.installs = []
        self.pip_result = (0, "")
        shutil.copytree(ROOT / "scripts", root / "scripts")
        (root / "pyproject.toml").write_text(PYPROJECT)
        (root / "procanim_addon").mkdir()
        (root / "procanim_addon" / "cli.py").write_text(CLI)
        # Found through the .pth file that set-up writes.
        (root / "bpy.py").touch()
        (root / "pytest.py").write_text("import os, sys; print(os.getcwd(), sys.argv[1:])")

    def pip_install(self, python, requirements):
        self.installs.append(requirements)
        if self.pip_result is KeyboardInterrupt:
            raise KeyboardInterrupt
        return self.pip_result

    def prepare(self, dev=False):
        return environment.prepare(dev=dev, root=self.root)

    def edit_pyproject(self):
        (self.root / "pyproject.toml").write_text(PYPROJECT.replace('"bpy"', '"bpy", "new"'))

    def start(self, script, *arguments, cwd=None):
        return subprocess.Popen(
            [sys.executable, self.root / "scripts" / script, *arguments],
            cwd=cwd,
            # Should the script start a real pip by mistake, it must not download Blender.
            env={**os.environ, "PIP_NO_INDEX": "1", "PYTHONUTF8": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    monkeypatch.delenv("PROCANIM_BPY", raising=False)
    checkout = Checkout(tmp_path.resolve() / "my проект")
    monkeypatch.setattr(installer, "pip_install", checkout.pip_install)
    return checkout


def test_set_up_happens_once_and_adds_the_dev_extra_only_for_tests(checkout):
    for dev in (False, False, True, True, False):
        assert checkout.prepare(dev) == environment.interpreter(checkout.venv)
    assert checkout.installs == [["bpy"], ["bpy", "pytest"]]


def test_a_changed_pyproject_updates_the_environment_in_place(checkout):
    checkout.prepare()
    (checkout.venv / "kept").touch()
    checkout.edit_pyproject()
    checkout.prepare()
    assert checkout.installs[-1] == ["bpy", "new"]
    assert (checkout.venv / "kept").exists()


def test_an_interrupted_set_up_starts_afresh(checkout):
    checkout.pip_result = KeyboardInterrupt
    with pytest.raises(KeyboardInterrupt):
        checkout.prepare()
    (checkout.venv / "half a package").mkdir()
    checkout.pip_result = (0, "")
    assert checkout.prepare().exists()
    assert len(checkout.installs) == 2
    assert not (checkout.venv / "half a package").exists()


def test_an_environment_whose_python_is_gone_is_rebuilt(checkout):
    checkout.prepare().unlink()
    assert checkout.prepare().exists()


def test_failing_to_add_the_dev_extra_offline_leaves_run_working(checkout):
    checkout.prepare()
    checkout.pip_result = (1, OFFLINE)
    with pytest.raises(SetupError, match="Check the network"):
        checkout.prepare(dev=True)
    checkout.prepare()
    assert len(checkout.installs) == 2


def test_a_missing_system_library_is_named_and_costs_no_second_download(checkout):
    (checkout.root / "bpy.py").write_text(f"raise ImportError({NO_LIBRARY!r})")
    with pytest.raises(SetupError, match=r"(?s)libXi\.so\.6.*apt install.* libxi6 .*dnf.* libXi "):
        checkout.prepare()
    assert not environment.is_ready(checkout.root, checkout.venv, dev=False)
    (checkout.venv / "kept").touch()
    (checkout.root / "bpy.py").write_text("")
    checkout.prepare()
    assert (checkout.venv / "kept").exists()


def test_a_folder_of_the_users_is_never_cleared(checkout):
    checkout.venv.mkdir()
    (checkout.venv / "theirs").touch()
    with pytest.raises(SetupError, match="Move or delete it"):
        checkout.prepare()
    assert (checkout.venv / "theirs").exists()


def test_a_broken_pyproject_is_reported(checkout):
    (checkout.root / "pyproject.toml").write_text("[project")
    with pytest.raises(SetupError, match=r"pyproject\.toml cannot be read"):
        checkout.prepare()


def test_two_first_runs_at_once_share_one_set_up(checkout):
    other = threading.Thread(target=checkout.prepare)
    other.start()
    checkout.prepare()
    other.join()
    assert len(checkout.installs) == 1


def test_a_chosen_blender_line_has_its_own_folder(checkout, monkeypatch):
    line = "4.5" if sys.version_info[:2] == (3, 11) else "5.2"
    monkeypatch.setenv("PROCANIM_BPY", line)
    assert checkout.prepare() == environment.interpreter(checkout.root / f".venv-{line}")
    assert not checkout.venv.exists()


def test_an_unsupported_blender_line_is_refused(checkout, monkeypatch):
    monkeypatch.setenv("PROCANIM_BPY", "5.0")
    process = checkout.start("run.py")
    _, error = process.communicate()
    assert process.returncode == 2
    assert "4.5 or 5.2" in error
    assert "Traceback" not in error


def test_run_keeps_the_folder_arguments_and_exit_code(checkout, tmp_path):
    checkout.prepare()
    (tmp_path / "procanim_addon.py").write_text("raise SystemExit('imported from the folder')")
    process = checkout.start("run.py", "demo", "a b", "--help", cwd=tmp_path)
    assert process.communicate() == (f"{tmp_path.resolve()} ['demo', 'a b', '--help']\n", "")
    assert process.returncode == 7


@posix_only
def test_ctrl_c_reaches_the_command_and_leaves_no_traceback(checkout):
    checkout.prepare()
    # A background job inherits an ignored SIGINT; a handler is reset to the default instead.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = checkout.start("run.py", "wait")
    signal.signal(signal.SIGINT, before)
    process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=10) == ("", "")
    assert process.returncode == 130


def test_the_tests_are_found_from_any_folder(checkout, tmp_path):
    checkout.prepare(dev=True)
    output, _ = checkout.start("test.py", "-k", "flock", cwd=tmp_path).communicate()
    assert output == f"{checkout.root} ['-k', 'flock']\n"


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A machine whose only Python is an unsuitable running one."""
    for name in ("PYENV_ROOT", "UV_PYTHON_INSTALL_DIR", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name in ("CONDA_PREFIX", "MAMBA_ROOT_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{tmp_path}/.pyenv/shims:{tmp_path}/bin")
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(sys, "executable", fake_python(tmp_path / "running", "3.9"))
    return tmp_path


def fake_python(path: Path, version, standard="true", venv="true"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"""#!/bin/sh\necho 'PROCANIM:["{path}", "{version}", {standard}, {venv}]'\n""")
    path.chmod(0o755)
    return str(path)


@posix_only
@pytest.mark.parametrize(
    "place",
    [
        "bin/python3.11",
        "bin/python3",
        "bin/py",
        ".pyenv/versions/3.11.7/bin/python3.11",
        ".local/share/uv/python/cpython-3.11.9-linux-x86_64-gnu/bin/python3.11",
        "miniforge3/envs/work/bin/python3.11",
    ],
)
def test_a_python_is_found_where_people_install_it_but_never_a_shim(home, place):
    fake_python(home / ".pyenv/shims/python3.11", "3.11")
    fake_python(home / "bin/python3.13", "3.13", standard="false")
    wanted = fake_python(home / place, "3.11")
    assert pythons.find(None).executable == wanted


@posix_only
def test_the_running_python_comes_first_unless_the_line_needs_another(home):
    running = fake_python(home / "running", "3.11")
    other = fake_python(home / "bin/python3.13", "3.13")
    assert pythons.find(None).executable == running
    assert pythons.find("5.2").executable == other


@posix_only
def test_no_suitable_python_says_how_to_get_one(home):
    fake_python(home / "bin/python3", "3.12")
    with pytest.raises(SetupError, match=r"(?s)Python 3\.13 or 3\.11.*uv python install 3\.13"):
        pythons.find(None)


@posix_only
def test_a_python_without_venv_is_passed_over_or_explained(home):
    fake_python(home / "running", "3.11", venv="false")
    with pytest.raises(SetupError, match=r"apt install python3\.11-venv"):
        pythons.find(None)
    other = fake_python(home / "bin/python3.13", "3.13")
    assert pythons.find(None).executable == other


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (OFFLINE, "could not reach the package index"),
        (NO_WHEEL, "no wheel of numba==9"),
        ("WARNING: Retrying after connection broken" + NO_WHEEL, "no wheel of numba==9"),
        ("OSError: [Errno 28] No space left on device", "Free about 2 GB"),
        ("ERROR: something new", "ERROR: something new"),
    ],
)
def test_pip_failures_are_told_apart(output, expected):
    assert expected in diagnosis.pip_failure(output)


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (NO_LIBRARY.replace("libXi", "libnew"), "dnf install 'libnew.so.6()(64bit)'"),
        ("ImportError: DLL load failed while importing bpy", "Visual C++"),
        ("Illegal instruction", "Delete .venv"),
    ],
)
def test_import_failures_are_told_apart(output, expected):
    assert expected in diagnosis.import_failure(output, ".venv")
