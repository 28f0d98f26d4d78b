"""Plots and pictures. matplotlib is loaded by the first plot, on whichever thread draws it."""
