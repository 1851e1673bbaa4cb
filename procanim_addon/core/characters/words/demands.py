"""Parses demands: words wanted or forbidden on frames, as in `1-48 walk; 49-96 run -jump`."""

from __future__ import annotations

import difflib
import itertools
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...base.errors import InputError

if TYPE_CHECKING:
    from ..clips import Mark

_NEGATIONS = frozenset({"no", "not", "nor", "never", "without", "don't"})
_FILLERS = frozenset({"and", "but", "with", "then", "frame", "frames", "from", "at"})
_RESERVED = _NEGATIONS | _FILLERS | {"to", "or"}
_PLAIN = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
    | dict.fromkeys("\u3001\u060c", ",")
    | dict.fromkeys("\ufeff\u200b\u200e\u200f", " ")
    | {"\u061b": ";", "\u301c": "~", "\u2019": "'"}
)
_GAP = r"\s,:&+="
_TOKEN = re.compile(
    rf"(?P<first>-?\d{{1,9}})(?:\s*(?:-|\.\.\.?|~|:|to)\s*(?P<last>-?\d{{1,9}}))?(?![^{_GAP}])"
    rf"|[^{_GAP}]+"
)
_EXAMPLE = "Write frames and then words, as in '1-48 walk; 49-96 run wave -jump'."


@dataclass(frozen=True)
class Demand:
    """The words wanted and forbidden on some frames of the scene, both ends included."""

    first: int
    last: int
    wanted: tuple[str, ...] = ()
    forbidden: tuple[str, ...] = ()

    def __str__(self) -> str:
        frames = f"{self.first}" if self.first == self.last else f"{self.first}-{self.last}"
        return " ".join([frames, *self.wanted, *(f"-{name}" for name in self.forbidden)])


def word(text: str) -> str:
    """Return a word in its normal form, or refuse one that a demand could not spell."""
    name = _normal(text).strip()
    if not name:
        raise InputError("The word is empty. Type one, such as 'walk'.")
    if name in _RESERVED:
        raise InputError(f"'{name}' cannot be a word, since demands use it. Choose another.")
    if len(name.split()) > 1:
        raise InputError(
            f"'{text.strip()}' is more than one word. Give each by itself, or join them as "
            f"'{'_'.join(name.split())}'."
        )
    if not _spelt_well(name):
        raise InputError(
            f"'{text.strip()}' cannot be a word. Start with a letter, and go on with letters, "
            "digits, '_' or '-'."
        )
    return name


def parse(text: str) -> list[Demand]:
    """Return the demands in the order typed. Where ranges overlap, all that they say holds."""
    lines = _normal(text).replace(";", "\n").splitlines()
    demands = [demand for line in lines for demand in _statement(line.strip())]
    for one, other in itertools.product(demands, repeat=2):
        first, last = max(one.first, other.first), min(one.last, other.last)
        both = [name for name in one.wanted if name in other.forbidden]
        if both and first <= last:
            frames = f"frame {first}" if first == last else f"frames {first}-{last}"
            raise InputError(
                f"The demand both wants and forbids '{both[0]}' on {frames}. Take one of them out."
            )
    return demands


def written(demands: Iterable[Demand]) -> str:
    """Return the text that `parse` reads as these demands."""
    return "; ".join(map(str, demands))


def require_examples(demands: Iterable[Demand], marks: Iterable[Mark]) -> None:
    """Refuse a word that nothing was marked as, even a forbidden one: it may be misspelt."""
    known = sorted({word(mark.word) for mark in marks if mark.holds})
    for demand in demands:
        for name in (*demand.wanted, *demand.forbidden):
            if name in known:
                continue
            hint = f"Label a clip, or mark some of its frames, as '{name}'."
            if near := difflib.get_close_matches(name, known, n=1):
                hint = f"Did you mean '{near[0]}'? {hint}"
            elif known:
                hint += f" The words with examples are: {', '.join(known)}."
            raise InputError(f"The demand uses the word '{name}', which has no examples. {hint}")


def _normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text.translate(_PLAIN)).lower()


def _spelt_well(name: str) -> bool:
    # Many scripts write their vowels as combining marks, and Persian needs the joiners.
    inner = all(unicodedata.category(c)[0] in "LMN" or c in "_-'\u200c\u200d" for c in name)
    return inner and name[:1].isalpha() and not name.endswith("-")


def _refusal(line: str, cause: str, fix: str = _EXAMPLE) -> InputError:
    return InputError(f"The demand '{line}' {cause}. {fix}")


def _statement(line: str) -> list[Demand]:
    """Parse one line, in which runs of ranges and of words alternate, either coming first."""
    if number := re.search(r"(?<!\w)\d+(?:,\d{3}(?!\d)|\.\d+|\s+\d+)", line):
        fix = "Write whole frames with digits alone, and a range as '1-48'."
        raise _refusal(line, f"has '{number[0]}', which is not a frame", fix)
    tokens = [
        token for token in _TOKEN.finditer(line.removesuffix(".")) if token[0] not in _FILLERS
    ]
    runs = [list(run) for _, run in itertools.groupby(tokens, lambda token: not token["first"])]
    demands = []
    for pair in (runs[index : index + 2] for index in range(0, len(runs), 2)):
        ranges = [token for run in pair for token in run if token["first"]]
        wanted, forbidden = _words(line, [t[0] for run in pair for t in run if not t["first"]])
        if not ranges:
            raise _refusal(line, f"gives no frames for '{(*wanted, *forbidden)[0]}'")
        if not wanted and not forbidden:
            raise _refusal(line, f"gives no word for '{ranges[0][0]}'")
        for frames in ranges:
            first, last = int(frames["first"]), int(frames["last"] or frames["first"])
            if last < first:
                raise _refusal(line, "ends before it starts", f"Did you mean '{last}-{first}'?")
            demands.append(Demand(first, last, wanted, forbidden))
    return demands


def _words(line: str, tokens: list[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    wanted: list[str] = []
    forbidden: list[str] = []
    rest = iter(tokens)
    for token in rest:
        name = next(rest, "") if token in _NEGATIONS else re.sub("^[-!]", "", token)
        if name in _RESERVED or not _spelt_well(name):
            raise _refusal(line, f"cannot be read at '{name or token}'")
        (wanted if name == token else forbidden).append(name)
    return tuple(dict.fromkeys(wanted)), tuple(dict.fromkeys(forbidden))
