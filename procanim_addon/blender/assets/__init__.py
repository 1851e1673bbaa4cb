"""The models, materials and props that ProcAnim adds to an artist's scene."""
