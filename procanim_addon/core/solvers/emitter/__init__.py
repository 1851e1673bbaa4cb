"""Emitter particles: born, blown about, bounced and gone."""
