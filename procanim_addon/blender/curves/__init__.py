"""Spline types on F-curves, held as native keys and handles."""
