"""Report text and sections on adjusted gaps, for every feature that has them."""
