"""Snow that falls, drifts and slides, after Feldman and O'Brien (2002)."""
