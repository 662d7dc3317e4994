"""Index advice, rewrites and settings for a Postgres target, as rounds on the fleet."""
