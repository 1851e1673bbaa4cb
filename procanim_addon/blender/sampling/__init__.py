"""Reading the scene as arrays, and as digests that tell when it has changed."""
