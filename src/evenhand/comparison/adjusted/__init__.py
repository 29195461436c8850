"""Gaps between groups among people who are alike in the controls."""
