"""Runs searches: on Celery workers, or on threads in the server."""
