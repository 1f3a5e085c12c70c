"""The strict endpoint."""
