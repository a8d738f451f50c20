"""The built-in `.rules` files, shipped as data."""
