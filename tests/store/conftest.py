import pytest

from mirrorbot.home import Home
from mirrorbot.settings.model import Config
from mirrorbot.store import Store


@pytest.fixture
def config(database_url):
    """Names an empty database, of each kind in turn."""
    return Config(database_url=database_url)


@pytest.fixture
def store(config):
    with Store.open(config, Home.from_environment()) as store:
        yield store
