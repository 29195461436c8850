"""Saved audits as the input of `monitor`, in place of dated rows."""
