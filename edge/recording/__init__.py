"""Writing a flight down, and playing it again."""
