"""The audit: aggregates go through each enabled analysis, and come out as one record."""
