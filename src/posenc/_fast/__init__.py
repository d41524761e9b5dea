"""Quicker ways to the result of `posenc.formula`. Private, and not needed to understand a scheme.

`paths` chooses among `fused`, `blocked`, `pieces` and `flex`. `spans` says which keys each query
sees, `cuts` groups the queries by that, and `tables` lists a scheme's terms by offset.
"""
