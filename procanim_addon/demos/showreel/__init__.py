"""The showreel: shots from the presets, made-up sound, and the shot list that joins them."""
