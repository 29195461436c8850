"""The questions of each step. Asking them builds the form and returns the answers as keywords."""
