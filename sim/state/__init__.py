"""The events, and the Cluster that they fold into."""
