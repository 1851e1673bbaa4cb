"""Running bakes in the order of their graph, and keeping them with their files."""
