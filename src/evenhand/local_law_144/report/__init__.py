"""The summary of results to publish, built from the record alone."""
