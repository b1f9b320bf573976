"""A sweep: variants of some settings over several seeds, which differences are more than luck, and what to choose.

`variants` loads the combinations, `running` simulates them on `workers`, and `study` compares them with `statistics`.
`search` picks its own `candidates` from `knobs` instead, with a `sampler` and within a `search_budget`.
A `recommendation` is the variant that best meets the `goal` within the `safeguards`, with its `patch`.
`wording`, `advice` and `spreadsheet` present the results.

This file imports nothing, so that a worker does not pay for SciPy.
"""
