"""Imports the application, for the server and for the process from which its children fork."""

import gc
from importlib import import_module

# Modules are never garbage, and looking for some among them takes a fifth of the time.
gc.disable()
try:
    import_module("fs_service.app")
    gc.freeze()
finally:
    gc.enable()
