"""`python -m zajil` is the `zajil` command."""

from zajil.cli import main

main()
