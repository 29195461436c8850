"""Whether data still gives a saved result."""
