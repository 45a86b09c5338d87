"""The Bench view: the next runs, the entry form and the verdict."""
