"""Colliders, which every simulation shares."""
