"""The use cases over HTTP: a server for one notebook, and the backend that calls it."""
