"""Colliders: what objects store of them, and what jobs and the viewport are told."""
