"""Joining the pieces of a mask along their most probable paths, and dropping what stays a speck.

`gaps` finds the ways between pieces, and `joining` takes those that a `ConnectRule` allows.
`drawing` puts them into the mask.
"""
