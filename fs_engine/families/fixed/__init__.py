"""Deployed models, which are judged as they are."""
