"""Segmenting and measuring a folder."""
