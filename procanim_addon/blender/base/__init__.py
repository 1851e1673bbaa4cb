"""Small helpers over bpy that know nothing of simulations."""
