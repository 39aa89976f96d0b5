"""These tests need ValidMind, which has an environment of its own: `make test-validmind`."""

import socket
import sys

import pytest

# Importing ValidMind downloads a tokenizer, unless tiktoken cannot be imported.
sys.modules["tiktoken"] = None

_attempts = []


def _refuse_network(event, arguments):
    if event == "socket.getaddrinfo" or (
        event == "socket.connect" and arguments[0].family != socket.AF_UNIX
    ):
        _attempts.append(arguments)
        raise OSError("These tests run offline.")


sys.addaudithook(_refuse_network)


@pytest.fixture(autouse=True)
def offline():
    yield
    assert not _attempts
