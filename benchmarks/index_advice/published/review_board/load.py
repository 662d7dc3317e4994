"""Installs the schema, and adds the rows with `rows.sql`."""

from pathlib import Path

from django_site import load_rows
from startup import NOW, PASSWORD, start

SITE = {
    "auth_require_sitewide_login": True,
    "avatars_enabled": False,
    "integration_gravatars": False,
    "send_support_usage_stats": False,
}

if __name__ == "__main__":
    start(seed=0)
    from django_evolution.evolve import Evolver
    from djblets.siteconfig.models import SiteConfiguration
    from reviewboard import finalize_setup
    from reviewboard.scmtools import scmtools_registry

    evolver = Evolver()
    evolver.queue_evolve_all_apps()
    evolver.evolve()
    finalize_setup()
    # Otherwise the first request adds these rows, and the planner's statistics miss them.
    scmtools_registry.populate()
    configuration = SiteConfiguration.objects.get_current()
    configuration.settings.update(SITE)
    configuration.save()
    load_rows(Path(__file__).with_name("rows.sql"), NOW, PASSWORD)
