"""The gas solver that explosions and snow share."""
