"""Boid flocks (Reynolds 1987)."""
