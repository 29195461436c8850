"""Comparisons between groups, shared by every feature. `rule` turns them into verdicts."""
