"""Race and ethnicity probabilities by Bayesian Improved Surname Geocoding (BISG)."""
