"""What is written: masks, maps and tables, and where they go."""
