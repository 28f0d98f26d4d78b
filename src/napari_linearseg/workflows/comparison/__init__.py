"""Scoring several methods side by side."""
