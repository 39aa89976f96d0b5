"""The version. It is kept in the code, since installed metadata lags behind an edited checkout."""

RELEASE = "0.3.0"
