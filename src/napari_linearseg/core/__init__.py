"""Arrays in, arrays out: no files, no printing, no GUI.

Inside this package an image is float32 with axes (C, Z, Y, X); a 2D image has Z = 1.
"""
