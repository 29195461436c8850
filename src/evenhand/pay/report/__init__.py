"""The pay report, and the statement for publication."""
