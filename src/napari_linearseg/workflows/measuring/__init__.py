"""From masks to tables and centreline files."""
