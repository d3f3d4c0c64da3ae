import pytest

from tests.fakes.slack import FakeSlack
from tests.support.digests import Office


@pytest.fixture
def office(tmp_path):
    return Office(tmp_path)


@pytest.fixture
def slack():
    with FakeSlack() as fake:
        yield fake
        assert not fake.complaints
