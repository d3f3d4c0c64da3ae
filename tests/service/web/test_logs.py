import json
import subprocess
import sys

SECRET = 'a "secret"\nover two lines'
PROGRAM = f"""
import logging, sys, threading, warnings
from mirrorbot.redaction import remember_secret
from mirrorbot.service.logs import set_up_logs

def crash():
    raise ValueError(secret)

secret = {SECRET!r}
remember_secret(secret)
set_up_logs(as_json=sys.argv[1] == "json", verbose=True)
logging.getLogger("urllib3").info("Chatter.")
extra = {{"mirror": "acme/app", "behind": 3, "hosts": [{{"token": secret}}], "level": "mine"}}
logging.getLogger("mirrorbot.sync").info("Got %s.\\n\\x1b[2JForged", secret, extra=extra)
warnings.warn(secret)
thread = threading.Thread(target=crash)
thread.start()
thread.join()
crash()
"""


def log_of(form):
    done = subprocess.run([sys.executable, "-c", PROGRAM, form], capture_output=True, text=True)
    assert done.stdout == ""
    for unwanted in ("over two lines", "Chatter", "\x1b"):
        assert unwanted not in done.stderr
    return done.stderr.splitlines()


def test_plain_logs_start_each_event_at_the_margin():
    events = [line.split(maxsplit=2)[1:] for line in log_of("plain") if not line.startswith(" ")]
    assert [level for level, _ in events] == ["INFO", "WARNING", "ERROR", "CRITICAL"]
    assert events[0][1] == "Got ***."


def test_json_logs_are_one_object_a_line():
    events = [json.loads(line) for line in log_of("json")]
    assert [event["level"] for event in events] == ["info", "warning", "error", "critical"]
    assert events[0]["time"].endswith("Z")
    fields = {"mirror": "acme/app", "behind": 3, "hosts": [{"token": "***"}]}
    assert fields.items() <= events[0].items()
    assert events[-1]["exception"].endswith("ValueError: ***")
