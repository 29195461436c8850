"""The computations behind `analyses.scores`: bins, cutoffs, ranking metrics and calibration."""
