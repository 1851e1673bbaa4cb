"""Compiling kernels before they are called: beside a bake that waits, or ahead of any bake."""
