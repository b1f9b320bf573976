"""From a decider's structured reason to the object and field responsible."""
