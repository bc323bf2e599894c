"""Which form a small, noisy table supports, and how strongly.

A search fits such a table in many ways that differ only by luck. So its formulas, those of a second search that knows
no `units`, and the `plain` forms all become `contenders`. Each has a prior, which `tameness` may lower. `weighing`
multiplies that by the `evidence` of the rows.
"""
