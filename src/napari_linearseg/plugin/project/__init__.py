"""Saving and opening projects, and autosave."""
