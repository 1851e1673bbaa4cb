"""The demo sets, the curve presets and the showreel. The product works without this package."""
