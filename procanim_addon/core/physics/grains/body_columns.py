"""Columns of the (n, 16) table that a solver hands to `stepper.Grains.step`, one row a grain.

The rows suit `compute.wide_rows`. Units are SI, but only the ratios of masses matter.
"""

POSITION = 0  # 3 columns.
RADIUS = 3  # 0 in a row that is no grain.
VELOCITY, SPIN = 4, 7  # 3 columns each.
ACCELERATION = 10  # 3 columns: from everything but contacts.
INVERSE_MASS = 13  # 0 for a grain that keeps its velocity whatever hits it.
#: The solver keeps these two from step to step. Both are 0 for a new grain.
CALM = 14  # Seconds for which it has hardly moved.
SLOT = 15  # An int32's bits: 1 + its place in the last step's order.

#: In place of ACCELERATION after the step: 1 if only a sweep can tell that it crossed no collider.
STRAYED = ACCELERATION
