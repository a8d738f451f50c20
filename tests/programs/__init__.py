"""Random whole programs, run on every target and compared. `python -m tests.programs --help` is for long runs."""
