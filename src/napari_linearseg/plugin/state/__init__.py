"""What the docks of one viewer share, and quick changes to it."""
