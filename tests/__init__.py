"""A package, so that it comes before the top-level `tests` that Paddle's SDK installs."""
