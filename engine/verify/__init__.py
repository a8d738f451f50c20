"""What checks the compiler: the solver, the prover of rules, comparisons, the audit and certificates."""
