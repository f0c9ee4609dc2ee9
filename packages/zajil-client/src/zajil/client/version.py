"""The version of `zajil-client`, which is released together with the server and has its number."""

__version__ = "0.2.0"
