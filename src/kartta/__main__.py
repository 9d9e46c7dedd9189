"""`python -m kartta` is the `kartta` command."""

from kartta.cli import main

main()
