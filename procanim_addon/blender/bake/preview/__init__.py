"""Live tuning: a light preview that follows every edit, beside the full bake."""
