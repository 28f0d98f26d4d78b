"""The formats of microscopes and scanners, each read through its own library."""
