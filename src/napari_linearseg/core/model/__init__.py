"""A model, its stages, and how it is applied to an image."""
