"""Starts Review Board with a fixed date and seeded session keys, so that a run can be repeated."""

import datetime as dt
import os
import random
import secrets
import sys
from pathlib import Path

import django
import site_settings
import time_machine
from django.conf import settings

NOW = dt.datetime(2025, 7, 21, 12, tzinfo=dt.UTC)
PASSWORD = "a long password for 1 benchmark"


def start(seed):
    secrets.choice = random.Random(f"keys {seed}").choice
    sys.modules["settings_local"] = site_settings
    os.environ["DJANGO_SETTINGS_MODULE"] = "reviewboard.settings"
    # It would look for keys in the home folder, and it checks that its own folders exist.
    os.environ["HOME"] = settings.SITE_DATA_DIR
    media = Path(settings.MEDIA_ROOT)
    for folder in (settings.SITE_DATA_DIR, media / "uploaded" / "images", media / "ext"):
        Path(folder).mkdir(parents=True)
    for name in ("rb", "ext"):
        Path(settings.STATIC_ROOT, name).mkdir(parents=True)
    # No browser fetches scripts or styles here, so they are not collected.
    settings.STORAGES["staticfiles"]["BACKEND"] = "pipeline.storage.PipelineStorage"
    django.setup()
    from reviewboard.extensions.base import get_extension_manager

    # The bundled extensions are for outside services, so they stay off.
    extensions = get_extension_manager()
    extensions.always_enabled_extension_ids = extensions.enabled_by_default_extension_ids = set()
    return time_machine.travel(NOW, tick=False).start()
