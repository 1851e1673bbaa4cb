"""What releases waiting particles, and the source that vanishes as they leave."""
