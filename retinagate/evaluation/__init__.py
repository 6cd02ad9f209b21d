"""Data sets, metrics, training and reports."""
