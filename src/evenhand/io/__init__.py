"""Reads files, frames and databases as one lazy frame, and writes files atomically."""
