"""`python -m cofactbench`."""

from cofactbench.cli import main

main()
