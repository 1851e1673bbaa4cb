"""Explosions: fuel and soot particles in a gas (Feldman, O'Brien and Arikan 2003)."""
