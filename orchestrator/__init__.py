"""The client side: studies, rounds and the optimizer loop."""
