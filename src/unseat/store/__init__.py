"""The Postgres store: its tables, its migrations and every query against it."""
