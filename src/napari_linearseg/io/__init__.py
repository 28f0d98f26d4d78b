"""Files in, files out: images, labels, models, banks and tables."""
