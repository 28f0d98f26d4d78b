"""Roots and cell bodies, and the branches that grow from each."""
