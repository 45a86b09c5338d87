"""Measurements of dialin. They are run from a checkout and are not installed."""
