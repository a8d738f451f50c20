"""The rewriting of pure values.

`saturate` is the transform. `selection` finds the rules that can fire, `encoding` writes them for egglog, `session`
keeps egglog ready, `graph` loads the terms, `schedule` runs the rules, and `extraction` picks the cheapest legal form
of each. `pins` and `progress` bring in what `analysis` knows. `placement` then decides where each term is worked out.
"""
