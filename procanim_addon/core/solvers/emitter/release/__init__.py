"""Particles that wait on their source until a weight or an object releases them."""
