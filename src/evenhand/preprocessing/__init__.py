"""The interpretation of values: labels, groups, decisions, column roles and features."""
