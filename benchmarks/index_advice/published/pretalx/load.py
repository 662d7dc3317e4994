"""Migrates, lets pretalx set up each event, and adds the bulk of the rows with `rows.sql`."""

import datetime as dt
import random
from pathlib import Path

from django.core.management import call_command
from django.db import transaction
from django_scopes import scopes_disabled
from django_site import load_rows
from startup import NOW, PASSWORD, start

EVENTS, ORGANISERS = 200, 70


def add_events():
    # Models can be imported only once Django has started.
    from pretalx.common.models.settings import GlobalSettings
    from pretalx.event.models import Event, Organiser

    # The periodic tasks would otherwise ask the makers' server for new versions.
    GlobalSettings().settings.update_check_enabled = False
    organisers = [
        Organiser.objects.create(name=f"Society {n}", slug=f"society-{n}")
        for n in range(1, ORGANISERS + 1)
    ]
    for n in range(1, EVENTS + 1):
        first_day = NOW.date() + dt.timedelta(days=150 - 6 * (EVENTS - n))
        event = Event.objects.create(
            name=f"Conference {n}",
            slug=f"conf-{n}",
            organiser=organisers[int(ORGANISERS * random.random() ** 1.5)],
            email=f"conf-{n}@example.org",
            is_public=True,
            date_from=first_day,
            date_to=first_day + dt.timedelta(days=2),
        )
        event.settings.sent_mail_event_created = True


if __name__ == "__main__":
    start(seed=0)
    call_command("migrate", verbosity=0)
    with scopes_disabled(), transaction.atomic():
        add_events()
        load_rows(Path(__file__).with_name("rows.sql"), NOW, PASSWORD)
