"""Reviewing a folder of results in the viewer."""
