"""The box that enrols people and signs the list."""
