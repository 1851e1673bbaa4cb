"""The files of a production, as plain values: presets, films, wedges, packs and renders."""
