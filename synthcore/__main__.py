"""`python -m synthcore`."""

from synthcore.cli import main

main()
