"""What characters and herds stand on: how a job stores it, and the probe that finds it."""
