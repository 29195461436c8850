"""Intervals, tests, multiplicity and regression on plain arrays. NaN means undefined."""
