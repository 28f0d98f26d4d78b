"""Makes the starter network from generated images: `python -m starter`."""
