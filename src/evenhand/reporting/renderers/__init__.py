"""One renderer of a Document per output format. Each does its own escaping."""
