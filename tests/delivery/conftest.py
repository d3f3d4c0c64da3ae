import pytest

from mirrorbot.delivery.destinations.slack import SlackBot, SlackWebhook
from tests.fakes.slack import FakeSlack
from tests.support.digests import Office, Recorded, open_store


@pytest.fixture
def office(tmp_path):
    return Office(tmp_path)


@pytest.fixture
def slack(monkeypatch):
    for destination in (SlackBot, SlackWebhook):
        monkeypatch.setattr(destination, "pause", 0)
    with FakeSlack() as fake:
        yield fake
        assert not fake.complaints


@pytest.fixture
def recorded(office):
    with open_store() as store:
        yield Recorded(office, store)
