"""From the graph and the brief to a walk through the graph. `planning` is the outline."""
