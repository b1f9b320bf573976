"""What the cloud does of its own accord."""
