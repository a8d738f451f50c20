"""Scripts that print the tables of docs/performance.md. Run each as `python -m tests.benchmarks.NAME`."""
