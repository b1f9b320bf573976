"""A study: every combination of some settings over several seeds, and which differences are more than luck.

`variants` loads the combinations, `running` simulates them on `workers`, and `study` compares them with `statistics`.
`wording` and `spreadsheet` present a study. This file imports nothing, so that a worker does not pay for SciPy.
"""
