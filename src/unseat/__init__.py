"""Distributed scoring workers for optimizer loops."""
