"""Steps 2 to 4: from the green channel to the vessel map."""
