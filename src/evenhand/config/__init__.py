"""Settings: small groups, composed per feature, from keywords, options or a policy file."""
