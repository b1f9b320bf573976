"""The rules that earlier releases had in place of today's. `wiring` uses them only if some behavior setting asks."""
