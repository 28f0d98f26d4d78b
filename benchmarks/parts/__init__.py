"""One module for each heading of the output, each with `report(bench)`."""
