"""The built-in scorers that run a program: `command` and `tests`."""
