"""The store's tests run on SQLite, or on the PostgreSQL that MIRRORBOT_TEST_DATABASE names."""

import os
import uuid

import pytest
import sqlalchemy as sa

from mirrorbot.home import Home
from mirrorbot.settings.model import Config
from mirrorbot.store import Store
from mirrorbot.store.database import database_url


@pytest.fixture
def config():
    """Names an empty database."""
    if not (server := os.environ.get("MIRRORBOT_TEST_DATABASE")):
        yield Config()
        return
    url = database_url(Config(database_url=server), Home.from_environment())
    name = f"test_{uuid.uuid4().hex}"
    engine = sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        yield Config(database_url=url.set(database=name).render_as_string(hide_password=False))
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def store(config):
    with Store.open(config, Home.from_environment()) as store:
        yield store
