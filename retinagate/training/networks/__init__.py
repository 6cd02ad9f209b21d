"""Trains the two networks. This package alone needs PyTorch: `make networks` runs it."""
