"""What an index can do to a write: refuse its row, or make it read a long chain of pages."""
