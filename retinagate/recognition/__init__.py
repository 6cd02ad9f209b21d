"""Arrays in, values out: a module to each step of the recognition."""
