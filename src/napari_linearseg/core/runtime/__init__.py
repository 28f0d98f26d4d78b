"""Threads, caches and compiled loops."""
