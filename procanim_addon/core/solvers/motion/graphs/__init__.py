"""From clips to the motion graph."""
