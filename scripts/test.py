"""Run the tests, setting up .venv on first use. Arguments go to pytest.

    python scripts/test.py -k flock

PROCANIM_BPY=4.5 or 5.2 chooses the Blender line; each gets a folder of its own.
"""

import os
import sys
from pathlib import Path

from tooling import ROOT, environment, errors


def main() -> int:
    python = environment.prepare(dev=True)
    arguments = sys.argv[1:]
    # pytest collects from the working folder, so stay there only if a path depends on it.
    if not any(os.path.exists(argument.split("::")[0]) for argument in arguments):
        os.chdir(ROOT)
    elif Path.cwd() != ROOT:
        arguments = ["-c", str(ROOT / "pyproject.toml"), *arguments]
    return environment.hand_over(python, ["-P", "-m", "pytest", *arguments])


if __name__ == "__main__":
    errors.exit_with(main)
