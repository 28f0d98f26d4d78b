"""The napari docks.

Widgets show a `Session` and start jobs, which call the workflows on a `Runner`'s thread. Modules
that are slow to import are imported inside the jobs.
"""
