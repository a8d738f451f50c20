"""Each operation, described once: its overloads, and its meaning over a small algebra of primitives."""
