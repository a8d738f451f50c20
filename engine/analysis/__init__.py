"""What is known of values before they reach the e-graph: `flow` reads the skeleton, and `ranges` works out ranges."""
