"""Motion graphs: new character animation from captured clips."""
