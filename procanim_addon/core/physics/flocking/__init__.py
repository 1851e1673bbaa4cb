"""What flocks and flocking mesh parts share: a boid's state and Reynolds's three local rules."""
