"""napari's layers as the core's images, and results as layers."""
