"""Runs searches: on Celery workers, or in child processes of the server."""
