"""Tells what saturation did, in the terms of the source: `changes`, the `guards` that remain, and a `drawing`."""
