"""Benchmarks against the tools in use today. Run `python -m benchmarks --help`."""
