"""How many of its threads a worker may keep busy, while it shares the cores with other bakes."""

import sys

#: What Blender last allowed. It changes at any moment, as other bakes begin and end.
offered = sys.maxsize
#: What the solver goes by. It takes up the offer between steps, since a step may give each thread
#: a table of its own before it starts them.
limit = sys.maxsize
