"""The panels and operators of curve types."""
