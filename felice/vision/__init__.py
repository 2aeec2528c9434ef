"""Teaching the attention model and locating objects with it."""
