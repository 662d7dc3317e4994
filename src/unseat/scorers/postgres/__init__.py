"""Scorers that measure against a Postgres target: index sets, rewrites and settings."""
