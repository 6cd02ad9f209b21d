"""Finding one eye among many."""
