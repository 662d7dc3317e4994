"""What `docker-compose config` makes of the Compose file."""

import pytest

from support.compose import COMPOSE_FILE, compose_config, services

PASSWORDS = {
    "UNSEAT_STORE_PASSWORD": "store1",
    "UNSEAT_BROKER_PASSWORD": "broker2",
    "UNSEAT_FLOWER_AUTH": "admin:flower3",
}
# Before version 5, Compose fills in nested variables even where it does not use them.
each_version = pytest.mark.parametrize("version", ["2.26.0", "2.40", None])


def addresses(found):
    return {name: port["host_ip"] for name in found for port in found[name].get("ports", [])}


@each_version
def test_by_default_every_port_is_on_loopback(tmp_path, version):
    assert addresses(services(tmp_path, version)) == dict.fromkeys(
        ["postgres", "redis", "flower"], "127.0.0.1"
    )


@each_version
@pytest.mark.parametrize("missing", PASSWORDS)
def test_opening_the_ports_requires_every_password(tmp_path, version, missing):
    done = compose_config(tmp_path, version, UNSEAT_BIND="0.0.0.0", **PASSWORDS | {missing: ""})
    assert done.returncode != 0
    assert missing in done.stderr


@each_version
def test_with_passwords_the_ports_open_and_no_default_password_is_left(tmp_path, version):
    found = services(tmp_path, version, UNSEAT_BIND="0.0.0.0", **PASSWORDS)
    assert set(addresses(found).values()) == {"0.0.0.0"}
    assert found["postgres"]["environment"]["POSTGRES_PASSWORD"] == "store1"
    assert found["redis"]["command"][-2:] == ["--requirepass", "broker2"]
    assert found["flower"]["environment"]["UNSEAT_FLOWER_AUTH"] == "admin:flower3"


def test_workers_can_be_scaled_and_alone_get_the_targets(tmp_path):
    (tmp_path / "worker.env").write_text("UNSEAT_TARGET_SHOP=postgresql:///shop\n")
    found = services(tmp_path)
    assert not found["worker"].keys() & {"container_name", "hostname", "ports"}
    knowing = [name for name in found if "UNSEAT_TARGET_SHOP" in found[name]["environment"]]
    assert knowing == ["worker"]


def test_the_store_and_flowers_history_are_on_volumes(tmp_path):
    found = services(tmp_path)
    [store], [history] = found["postgres"]["volumes"], found["flower"]["volumes"]
    assert (store["type"], store["target"]) == ("volume", "/var/lib/postgresql/data")
    assert history["type"] == "volume"
    assert found["flower"]["command"][-1].startswith(f"{history['target']}/")


def test_every_image_to_build_is_a_stage_of_the_dockerfile(tmp_path):
    lines = COMPOSE_FILE.with_name("Dockerfile").read_text().splitlines()
    stages = {line.split()[-1] for line in lines if line.startswith("FROM ")}
    built = [service["build"] for service in services(tmp_path).values() if "build" in service]
    assert {build["target"] for build in built} == stages
