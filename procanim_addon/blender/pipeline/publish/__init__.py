"""Handing a bake on: as USD, as a folder for a render farm, or as keyframes."""
