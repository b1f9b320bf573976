"""The clock, one file per controller, and the verdict."""
