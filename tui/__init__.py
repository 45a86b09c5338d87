"""The terminal: the commands and the Textual app. It draws and parses, and decides nothing."""
