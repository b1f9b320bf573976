"""One file for each controller. Each owns its timers, asks a decider, and emits events."""
