"""Migrates, and adds the rows with `rows.sql`."""

from pathlib import Path

from django.core.management import call_command
from django.db.models.signals import class_prepared
from django_site import load_rows
from startup import NOW, PASSWORD, start

if __name__ == "__main__":
    start(seed=0)
    from tcms.utils.permissions import assign_default_group_permissions

    # Kiwi adds a signal handler for each model that a migration renders, which takes minutes.
    class_prepared.receivers.clear()
    call_command("migrate", verbosity=0)
    assign_default_group_permissions()
    load_rows(Path(__file__).with_name("rows.sql"), NOW, PASSWORD)
