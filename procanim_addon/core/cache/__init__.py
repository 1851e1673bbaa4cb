"""A bake on disk: its folder, its manifest, and the formats of its frames."""
