"""Failures that the scripts report as one message instead of a traceback."""

from __future__ import annotations

import sys
from typing import Callable, NoReturn


class SetupError(Exception):
    """Something is missing or failed. The message names the cause and the fix."""

    exit_code = 1


class UsageError(SetupError):
    """The user asked for something that cannot be done."""

    exit_code = 2


def tail(output: str, lines: int = 8) -> str:
    """Return the end of another program's output, indented for quoting in a message."""
    kept = [line for line in output.splitlines() if line.strip()][-lines:]
    return "\n".join(f"    {line}" for line in kept)


def exit_with(main: Callable[[], int]) -> NoReturn:
    """Run a script's `main` and exit with its code."""
    try:
        sys.exit(main())
    except SetupError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as error:
        sys.exit(f"error: {error}. Check that the path can be written and the disk has room.")
    except KeyboardInterrupt:
        print("\nInterrupted. Run the same command to carry on.", file=sys.stderr)
        sys.exit(130)
