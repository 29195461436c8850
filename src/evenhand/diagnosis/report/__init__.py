"""The report of a diagnosis, built from its record alone."""
