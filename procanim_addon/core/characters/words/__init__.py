"""The words that describe clips: how they are written, and guessed from a few marks."""
