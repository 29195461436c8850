"""Columns that settings add to a source: a second table, an age and funnel stages."""
