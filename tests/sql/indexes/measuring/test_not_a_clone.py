"""Only a copy may have its readers locked out and the writes run."""

from support.targets import run


def test_the_tuned_database_under_another_url_is_refused(fleet, postgres, hypopg, tmp_path):
    url = postgres.create_database()
    table = "CREATE TABLE t (id serial, c int); INSERT INTO t (c) SELECT generate_series(1, 9000)"
    run(url, "CREATE EXTENSION hypopg", table, "VACUUM ANALYZE")
    workload = tmp_path / "work.sql"
    workload.write_text("SELECT * FROM t WHERE c = 5; INSERT INTO t (c) VALUES (1);")
    same = f"{url}?application_name=owner"
    done = fleet.cli("sql", "indexes", workload, "--db", url, "--verify-db", same, "--workers", 1)
    assert done.returncode and "Give a copy" in " ".join(done.stderr.split())
    assert "Traceback" not in done.stderr
    assert run(url, "SELECT last_value FROM t_id_seq") == [(9000,)]
