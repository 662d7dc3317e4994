"""Starts Tryton with a fixed date and seeded keys, so that a run can be repeated."""

import datetime as dt
import os
import random
import secrets

import site_settings
import time_machine

NOW = dt.datetime(2025, 7, 22, 9, tzinfo=dt.UTC)
TODAY = NOW.date()
PASSWORD = "a long password for 1 benchmark"
DATABASE = site_settings.DATABASE


def start(seed):
    """Call it before anything of Tryton's is imported. It returns the WSGI application."""
    os.environ.update(site_settings.ENVIRONMENT)
    keys = random.Random(f"keys {seed}")
    secrets.token_bytes = lambda count=None: keys.randbytes(count or 32)
    random.seed(seed)
    from trytond.application import app

    time_machine.travel(NOW, tick=False).start()
    return app


def transact(work):
    """Tryton asks for a lock by raising an error, and expects the work to begin again with it."""
    from trytond.transaction import Transaction, TransactionError

    locks = {}
    while True:
        try:
            with Transaction().start(DATABASE, 0, **locks):
                return work()
        except TransactionError as error:
            error.fix(locks)
