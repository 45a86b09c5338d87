"""Dialogs that open over any view."""
