"""Steps 5 and 6: registering two vessel maps, and measuring how well they agree."""
