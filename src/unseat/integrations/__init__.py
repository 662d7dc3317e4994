"""Bridges to other optimizers."""
