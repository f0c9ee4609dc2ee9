"""Benchmarks. `make bench` runs the server's, and `python -m benchmarks.verify` the verifier's."""
