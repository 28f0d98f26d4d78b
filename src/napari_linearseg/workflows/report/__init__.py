"""One HTML file that tells of a folder of results."""
