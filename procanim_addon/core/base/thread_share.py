"""How many of its threads a worker may keep busy, while it shares the cores with other bakes."""

import sys

#: Blender changes it in mid-bake, as others begin and end. So read it anew for each parallel loop,
#: and size nothing by it.
limit = sys.maxsize
