"""What every feature's result is made of: findings, severity, the verdict, alpha and the gate."""
