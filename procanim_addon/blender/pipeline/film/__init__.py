"""Makes a film: surveys its files, bakes and renders its shots, and cuts them together."""
