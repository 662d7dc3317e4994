"""Built-in measurements and combinators."""
