"""The rewriting of pure values.

`saturate` is the transform. `selection` finds the rules that can fire, `encoding` writes them for egglog, `session`
keeps egglog ready, `graph` loads and saturates the terms, and `extraction` picks the cheapest legal form of each.
`placement` then decides where each term is worked out.
"""
