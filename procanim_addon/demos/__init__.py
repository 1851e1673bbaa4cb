"""The presets' sets and subjects, and the showreel."""
