"""Carries objects along when their wearer jumps, as at a cut between shots.

`detection` watches the animation for jumps. At one, `parties` finds what jumps together, `support`
what the unpinned objects rest on, and `carrying` moves them and rewrites the frame's inputs.
"""
