"""The napari docks.

Widgets show a `session.Session` and start `jobs`, which call `core` and `io` on the
`runner`'s thread. Modules that are slow to import are imported inside the jobs.
"""
