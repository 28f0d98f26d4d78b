"""Correcting centrelines by hand.

An edit is kept as a place in the image, and not as a branch's number. So it can be made again on
the centrelines of another mask.
"""
