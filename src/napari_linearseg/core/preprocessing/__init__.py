"""From a volume to what stages read: normalised, resampled, cropped, and on pyramids."""
