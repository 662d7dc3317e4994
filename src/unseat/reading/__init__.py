"""The one layer through which users' files are read."""
