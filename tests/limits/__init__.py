"""Input that is too large, or that nobody thought of."""
