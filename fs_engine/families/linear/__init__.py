"""The exact linear search: its start, its bands of rows, and the fit that it updates."""
