"""The shipped proposers. `unseat.proposers` is where users import them from."""
