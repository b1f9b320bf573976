"""Things that run many simulations."""
