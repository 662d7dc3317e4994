"""The how-to pages' role and Python examples, run as they are written."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from support.targets import run

HOW_TO = Path(__file__).parents[2] / "docs" / "how-to"


def first_block(page, language):
    return re.search(f"```{language}\n(.*?)```", (HOW_TO / page).read_text(), re.DOTALL)[1]


@pytest.fixture(scope="module")
def shop(postgres, hypopg):
    url = postgres.create_database()
    orders = "CREATE TABLE orders AS SELECT generate_series(1, 5000) AS id, 1 AS customer_id"
    role = first_block("tune-indexes.md", "sql").replace("unseat", "how_to_role")
    run(url, orders, "ALTER TABLE orders ADD PRIMARY KEY (id)", "VACUUM ANALYZE", role)
    return url.replace("postgres@", "how_to_role@")


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("tune-indexes.md", "_idx ON orders (customer_id)"),
        ("rewrites-and-settings.md", "same SELECT id FROM orders WHERE id < 100"),
    ],
)
@pytest.mark.slow
def test_the_example_runs_under_the_least_privilege_role(fleet, shop, tmp_path, page, printed):
    (tmp_path / "queries").mkdir()
    (tmp_path / "queries" / "q.sql").write_text("SELECT * FROM orders WHERE customer_id = 7")
    script = first_block(page, "python").replace("postgresql://unseat@db/shop", shop)
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=fleet.env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert printed in done.stdout
