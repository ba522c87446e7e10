"""Datasets: generated, or taken in from a user, and cached."""
