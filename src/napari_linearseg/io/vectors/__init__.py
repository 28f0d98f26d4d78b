"""Files of lines and outlines."""
