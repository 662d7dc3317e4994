"""Seeded data and calls. SQL loads the rows, and Python draws values that match them."""

import datetime as dt
import hashlib
import random

NOW = dt.datetime(2025, 7, 1, tzinfo=dt.UTC)
DAY = dt.timedelta(days=1)

FUNCTIONS = """
    CREATE FUNCTION pg_temp.skewed(n int) RETURNS int LANGUAGE sql
        RETURN 1 + floor(n * random() ^ 3);
    CREATE FUNCTION pg_temp.popular(n int) RETURNS int LANGUAGE sql
        RETURN 1 + pg_temp.skewed(n) * 7919::int8 % n;
    CREATE FUNCTION pg_temp.word(n int) RETURNS text LANGUAGE sql
        RETURN translate(left(md5(n::text), 7), '0123456789', 'ghiklmnopr');
    CREATE FUNCTION pg_temp.words(count int, n int) RETURNS text LANGUAGE sql
        RETURN (SELECT string_agg(pg_temp.word(pg_temp.skewed(n)), ' ')
                FROM generate_series(1, count));
    CREATE FUNCTION pg_temp.at(part float8) RETURNS timestamptz LANGUAGE sql
        RETURN timestamptz '2025-07-01Z' - (1 - part) * interval '180 days';"""


def md5(n):
    return hashlib.md5(str(n).encode()).hexdigest()


def word(n):
    return md5(n)[:7].translate(str.maketrans("0123456789", "ghiklmnopr"))


class Chance(random.Random):
    """Draws of ids from 1 to n, and a clock that starts where the loaded rows end."""

    clock = NOW

    def skewed(self, n):
        return 1 + int(n * self.random() ** 3)

    def popular(self, n):
        """As skewed, but the common ids lie all over the table."""
        return 1 + self.skewed(n) * 7919 % n

    def recent(self, n):
        return n + 1 - self.skewed(n)

    def words(self, count, n):
        return " ".join(word(self.skewed(n)) for _ in range(count))

    def now(self):
        self.clock += dt.timedelta(seconds=self.random())
        return self.clock

    def calls(self, actions):
        """Each action as often as its count says, in a random order."""
        calls = [action for action, count in actions for _ in range(count)]
        self.shuffle(calls)
        return calls
