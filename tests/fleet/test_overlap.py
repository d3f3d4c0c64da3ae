"""A look at the fleet can overlap a sync: on another worker, or one run by hand."""

from mirrorbot.forges.github.app.budget import MemoryLedger
from mirrorbot.home import Home
from mirrorbot.service.runner import Runner
from mirrorbot.settings.load import load_config
from mirrorbot.store import Store


def test_an_older_look_never_takes_back_a_newer_sync(app, tmp_path):
    app.fork()
    config, home = load_config(tmp_path / "mirrorbot.yml"), Home.from_environment()
    with Store.open(config, home) as store:
        fleet = Runner(config, home, MemoryLedger(), store).fleet
        look = fleet.round(fleet.survey("acme"))
        tip = app.move_upstream()
        assert app.outcome("acme/project") == "synced"

        look.settle()

        (state,) = store.mirrors.states()
        assert state.position.merged == (tip,)
