"""The ways to reach a model: a callable, a program and an OpenAI-compatible endpoint."""
