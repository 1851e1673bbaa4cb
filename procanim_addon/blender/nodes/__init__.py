"""Building node trees, and the modifier that plays a cache with stock nodes."""
