"""An audit's record as a document: one module for the sections of each analysis."""
