"""A word that spreads through a crowd, from a place outward."""

from __future__ import annotations

from ...base.settings import Setting, Values, number

#: Animated, (s, 3), only if the word has an origin: where that is.
ORIGIN = "word_origin"

_WORD: Values = {"group": "Word", "needs": ("word",)}

# fmt: off
SETTINGS = (
    Setting("word", "text", "",
            "What the agents do as they stand or walk, such as 'wave': a word that is marked on "
            "the character's clips, or a clip's name", group="Word"),
    number("word_share", 1.0,
           "The fraction of the agents who do it. Key this to start and to end it", **_WORD,
           maximum=1, title="Share"),
    Setting("word_origin", "object", None,
            "Where it starts. If empty, it starts at the crowd object", **_WORD, title="Origin"),
    number("word_speed", 8.0, "Speed at which it spreads from there. At 0, all hear it at once",
           **_WORD, unit="m/s", maximum=1e5, soft_maximum=30, keyable=False, title="Spread"),
)
# fmt: on
