"""The rule language: `.rules` text to the rules and native operations of `engine/rules.py`."""
