"""Sequential monitoring of decisions: per-period estimates, alarms and the current verdict."""
