"""Controls and pictures that know nothing of the viewer."""
