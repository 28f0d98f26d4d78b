"""A mask as a body of pixels: turning it, filling it, probing it with rays and thinning it."""
