"""The docks, which only show the session and start jobs."""
