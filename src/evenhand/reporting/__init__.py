"""The document model, the sections and phrases that reports share, and a renderer per format."""
