"""Run `procanim ARGS` from this checkout, setting up .venv on first use.

    python scripts/run.py demo

PROCANIM_BPY=4.5 or 5.2 chooses the Blender line; each gets a folder of its own.
"""

import sys

from tooling import environment, errors

# -P keeps the working folder off sys.path, where a stray numpy.py would be imported.
PROCANIM = [
    "-P",
    "-c",
    "import sys; sys.argv[0] = 'procanim'; from procanim_addon.cli import run; sys.exit(run())",
]


def main() -> int:
    return environment.hand_over(environment.prepare(dev=False), PROCANIM + sys.argv[1:])


if __name__ == "__main__":
    errors.exit_with(main)
