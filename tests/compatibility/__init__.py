"""What every later release must keep: the public surface, and the stored formats."""
