"""The panels, operators and viewport outlines of colliders."""
