"""The work behind the buttons. Each function notes what it needs, and returns a `Job`."""
