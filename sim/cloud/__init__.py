"""Cloud providers: their instance types and prices, and what a launch yields."""
