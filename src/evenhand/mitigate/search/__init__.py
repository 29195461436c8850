"""The search for a less discriminatory model: train, select on validation rows, test once."""
