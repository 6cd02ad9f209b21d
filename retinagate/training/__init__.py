"""Fits the models. The door uses nothing from here."""
