"""Whole jobs, which the docks, the command and Python all call."""
