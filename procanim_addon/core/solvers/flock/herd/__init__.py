"""A flock with a ground: the flocking rules say where each animal wishes to go, and it walks."""
