"""Rope, hair and grass.

`rods` builds their constraints. `decimation` leaves out points and `groom` whole hairs, which the
rest then carry. `hair_grid` makes neighbouring strands feel each other.
"""
