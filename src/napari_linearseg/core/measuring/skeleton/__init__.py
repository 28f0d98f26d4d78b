"""From thinned pixels to a clean graph of branches."""
