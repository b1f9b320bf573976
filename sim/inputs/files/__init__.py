"""Turns the bytes of a file into plain values, and finds the line on which a value stands."""
