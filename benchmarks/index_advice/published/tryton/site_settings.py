"""Tryton's settings, as the variables that it reads. Queued tasks run after their request."""

import os

SERVER, _, DATABASE = os.environ["DATABASE_URL"].rpartition("/")
CENTURY = str(100 * 365 * 86400)
ENVIRONMENT = {
    "TRYTOND_CONFIG": "",
    "TRYTOND_DATABASE__URI": f"{SERVER}/",
    # A connection keeps prepared statements and catalog rows, so a run must not hop between many.
    "TRYTOND_DATABASE__MINCONN": "3",
    "TRYTOND_DATABASE__MAXCONN": "3",
    # Sessions are stamped by Postgres's clock, and compared with the fixed one.
    "TRYTOND_SESSION__MAX_AGE": CENTURY,
    "TRYTOND_SESSION__TIMEOUT": CENTURY,
    # Nothing here sends mail, and the default would name a local server.
    "TRYTOND_EMAIL__URI": "",
}
