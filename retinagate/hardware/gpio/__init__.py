"""The door's wiring: relay, contact, exit button, lamps and buzzer."""
