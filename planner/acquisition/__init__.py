"""Choosing the next recipes."""
