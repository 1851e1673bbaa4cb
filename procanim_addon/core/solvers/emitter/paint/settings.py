"""The setting, the job's arrays and the frames' columns of the source's colours. No Numba."""

from __future__ import annotations

from ....base.settings import Setting
from ..extra_rows import Column, Extra

# fmt: off
SETTINGS = (
    Setting("source_color", "enum", "auto",
            "Whether particles take the colour and UV of their birthplace. Auto does so if the "
            "source has more than one colour, or if particles wait on it",
            choices=("auto", "on", "off"), needs=("source", "vertices", "faces", "volume")),
)
# fmt: on
FORMER_DEFAULTS = {"source_color": "off"}

# Names in a job. All are static.
#: JSON as bytes: "materials", a `formulas.Formula` for each, and "uv", the UV's first channel.
FORMULAS = "source.formulas"
#: With a number after it: (height, width, 4), as uint8 in sRGB or as linear float16.
IMAGE = "source.image."
#: (triangles, 3, channels), or for a source of vertices (vertices, 1, channels): the attributes
#: that the formulas read. The last channel is the material's index.
CORNERS = "source.corners"
#: Empty. It is there if the source has a UV map.
HAS_UV = "source.has_uv"

#: Linear RGB.
COLOR = Extra(
    "color",
    lambda job: FORMULAS in job.static,
    (0, 0, 0),
    Column(("color_r", "color_g", "color_b"), "<u2", "FLOAT_COLOR", 65535),
    inherited=True,
)
UV = Extra(
    "uv",
    lambda job: HAS_UV in job.static,
    (0, 0),
    Column(("uv_u", "uv_v"), "<f4", "FLOAT_VECTOR"),
    inherited=True,
)
