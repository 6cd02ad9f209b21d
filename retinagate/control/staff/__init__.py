"""A staff list: from a file as people save it to the people in the store."""
