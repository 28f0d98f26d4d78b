"""From a mask to centrelines with lengths and widths.

`body` turns, fills and thins it to a chain of pixels, and `skeleton` is its graph. `simplifying`
removes what thinning invents, `ends` places tips and junctions, and `network` smooths and measures
the branches, of which `measurement` makes tables.
Positions here are (Z, Y, X) in units of the finest pixel size; a plane has one Z.
"""
