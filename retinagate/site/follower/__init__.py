"""A door that follows its station's list."""
