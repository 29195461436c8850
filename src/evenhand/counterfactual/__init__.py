"""Tests of a black box: change only a signal of the group, and compare the decisions."""
