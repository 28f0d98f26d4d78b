"""The pages of the "Segment lines" dock, one for each step."""
