"""Making up for what hypopg and the planner get wrong."""
