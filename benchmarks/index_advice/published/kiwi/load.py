"""Migrates, and adds the rows with `rows.sql`."""

from pathlib import Path

from django.contrib.auth.hashers import make_password
from django.core.management import call_command
from django.db import connection, transaction
from django.db.models.signals import class_prepared
from startup import NOW, PASSWORD, start

if __name__ == "__main__":
    start(seed=0)
    from tcms.utils.permissions import assign_default_group_permissions

    # Kiwi adds a signal handler for each model that a migration renders, which takes minutes.
    class_prepared.receivers.clear()
    call_command("migrate", verbosity=0)
    assign_default_group_permissions()
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("CREATE EXTENSION pg_trgm")
        cursor.execute("SELECT set_config('load.password', %s, true)", [make_password(PASSWORD)])
        cursor.execute("SELECT set_config('load.now', %s, true)", [NOW.isoformat()])
        cursor.execute(Path(__file__).with_name("rows.sql").read_text())
