"""Live update."""
