"""The rigs, scenes and helpers that tests share."""
