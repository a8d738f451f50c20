"""Tells what saturation did, in the terms of the source: `changes`, `guards`, `unfired` rules and a `drawing`."""
