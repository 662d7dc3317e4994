"""Migrates, and adds the rows with `rows.sql`."""

from pathlib import Path

from django.apps import apps
from django.core.management import call_command
from django_site import load_rows
from startup import NOW, PASSWORD, start


def open_empty_books():
    """`rows.sql` gives every firm a copy of this stock chart of accounts."""
    owner = apps.get_model("auth.User").objects.create(id=1000, username="newcomer")
    firm = apps.get_model("django_ledger.EntityModel").create_entity(
        name="Newcomer", admin=owner, use_accrual_method=True, fy_start_month=1
    )
    firm.populate_default_coa(activate_accounts=True)


if __name__ == "__main__":
    start(seed=0)
    call_command("migrate", verbosity=0)
    open_empty_books()
    load_rows(Path(__file__).with_name("rows.sql"), NOW, PASSWORD)
