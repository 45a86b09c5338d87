"""The comparisons of five papers, run through dialin's Python API."""
