"""Filter banks and how they are learned."""
