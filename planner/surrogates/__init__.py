"""Models of each outcome, fitted to the runs."""
