"""The model card as a document, built from its record alone."""
