"""A wedge in plain values: what is varied, where things are kept, and how they are laid out."""
