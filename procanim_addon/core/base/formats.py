"""The check that stored data is not in a newer format than this release reads."""

from __future__ import annotations

from .errors import InputError, ProcAnimError


def is_newer(version: int, supported: int) -> bool:
    """Return whether data of this format version was stored by a later release."""
    return version > supported


def require_supported(
    version: int,
    supported: int,
    subject: str,
    other_fix: str = "",
    error: type[ProcAnimError] = InputError,
) -> None:
    """Raise `error` if stored data has a newer format version than `supported`.

    `subject` names the data and starts the message, as in "its clip list". `other_fix` is what the
    user can do instead of updating. A version that is not a number raises TypeError, which readers
    treat as damage.
    """
    if is_newer(version, supported):
        fix = f"Update the add-on, or {other_fix}" if other_fix else "Update the add-on"
        raise error(f"{subject} is from a newer ProcAnim. {fix}.")
