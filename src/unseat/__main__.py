"""`python -m unseat`."""

from unseat.cli.main import main

main()
