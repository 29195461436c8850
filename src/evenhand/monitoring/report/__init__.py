"""The report of `monitor`, built from its record alone."""
