"""What objects store: simulations, their settings, and the roles of other objects."""
