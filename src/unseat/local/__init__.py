"""The private Postgres and Redis that serve when no URLs are set."""
