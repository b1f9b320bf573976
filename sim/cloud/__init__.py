"""Instance types, their prices, and what a launch yields."""
