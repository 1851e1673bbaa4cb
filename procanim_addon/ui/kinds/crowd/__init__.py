"""The operators and panels that only a crowd has."""

from . import promotion, words

CLASSES = (*promotion.CLASSES, *words.CLASSES)
