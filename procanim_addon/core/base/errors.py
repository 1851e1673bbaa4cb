"""The errors that users are meant to read."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class ProcAnimError(Exception):
    """A problem whose message names the cause and the fix, and needs no traceback."""


class InputError(ProcAnimError):
    """The request was refused as it stands, as opposed to failing on the way."""


def unknown(what: str, name: str, choices: Iterable[str]) -> InputError:
    """Return the error for a misspelt name. It offers the nearest choice, or else all of them."""
    known = sorted(choices)
    near = difflib.get_close_matches(str(name).lower(), known, n=1)
    hint = f"Did you mean '{near[0]}'?" if near else f"Choose from: {', '.join(known) or '(none)'}."
    return InputError(f"There is no {what} '{name}'. {hint}")


def sentence(text: str) -> str:
    """Capitalise a message that was written to follow an object's name."""
    return text[:1].upper() + text[1:]


def reason(error: Exception) -> str:
    """Return what one of Blender's operators reported, on one line."""
    return " ".join(str(error).removeprefix("Error:").split())


@contextmanager
def about(name: str) -> Iterator[None]:
    """Make errors raised inside name the object that they concern."""
    prefix = f"'{name}': "
    try:
        yield
    except ProcAnimError as error:
        if str(error).startswith(prefix):
            raise
        raise type(error)(prefix + str(error)) from None
