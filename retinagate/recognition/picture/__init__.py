"""Step 1: reading a picture, and finding the retina in it."""
