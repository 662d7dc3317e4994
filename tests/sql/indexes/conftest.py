import pytest


@pytest.fixture(scope="module")
def client(fleet, url):
    """For a module whose `url` fixture starts the workers."""
    with fleet.connect() as client:
        yield client
