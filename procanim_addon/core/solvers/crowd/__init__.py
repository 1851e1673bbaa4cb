"""Crowds: agents that find their way over the ground, avoid each other and play a gait."""
