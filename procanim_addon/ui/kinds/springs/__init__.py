"""The operators and panels that only springs have."""

from . import followers, operators

CLASSES = (*operators.CLASSES, *followers.CLASSES)
