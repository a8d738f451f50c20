"""The WGSL front end: text to checked IR."""
