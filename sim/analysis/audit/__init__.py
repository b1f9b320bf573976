"""Checks of a stored run that share no code with the controllers that made it."""
