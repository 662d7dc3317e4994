"""What a worker serves, and the supervised processes that run scorers."""
