"""`karpsim record`: reads a live cluster, and never writes to it."""
