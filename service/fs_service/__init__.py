"""The HTTP API, the web page and the `fwdsearch` command."""
