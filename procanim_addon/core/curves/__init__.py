"""Splines as chains of cubic Béziers in the (frame, value) plane."""
