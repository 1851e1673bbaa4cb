"""The main panels and operators: adding a simulation, baking it, and its takes."""
