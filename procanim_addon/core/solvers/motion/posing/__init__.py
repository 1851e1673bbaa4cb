"""Turns a graph walk into poses on the floor."""
