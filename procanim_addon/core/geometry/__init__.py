"""Spatial queries: the BVH, nearest neighbours, Hilbert order and inside tests."""
