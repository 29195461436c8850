"""One document for a review board, assembled from saved records."""
