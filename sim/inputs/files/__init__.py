"""Bytes to plain values, and back to line numbers."""
