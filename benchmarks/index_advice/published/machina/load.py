"""Migrates, and adds the rows with `rows.sql`."""

from pathlib import Path

from django.core.management import call_command
from django_site import load_rows
from startup import NOW, PASSWORD, start

if __name__ == "__main__":
    start(seed=0)
    call_command("migrate", verbosity=0)
    load_rows(Path(__file__).with_name("rows.sql"), NOW, PASSWORD)
