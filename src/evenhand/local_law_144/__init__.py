"""The tables and the summary of results that New York City's Local Law 144 requires."""
