"""Pay equity: raw and adjusted gaps, published indicators, and the cost of closing a gap."""
