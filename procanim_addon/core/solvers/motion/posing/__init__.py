"""From a walk through the graph to poses on the floor."""
