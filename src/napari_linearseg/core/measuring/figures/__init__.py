"""The numbers in the tables."""
