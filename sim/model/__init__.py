"""Immutable values: what the inputs describe and the events carry."""
