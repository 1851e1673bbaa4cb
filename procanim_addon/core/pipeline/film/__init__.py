"""A film as plain values: its shot list, its timeline and its folder of rendered shots."""
