import subprocess
import sys

import pytest

from mirrorbot.errors import MirrorbotError, UsageError
from mirrorbot.forges.sites import environment_sites, find_location
from mirrorbot.redaction import redact
from mirrorbot.settings.model import Host, Mirror
from mirrorbot.settings.repositories import identity
from mirrorbot.settings.secrets import UnsetSecret
from tests.forges.scene import locate

GITHUB = "https://github.com/acme/project"
HOSTS = (
    Host(url="https://code.example/gitea/", kind="forgejo", token="forgejo-secret"),
    Host(url="https://code.example", kind="git", token="plain-secret"),
)


def token_of(endpoint):
    return endpoint.remote.token and endpoint.remote.token()


@pytest.mark.parametrize(
    "written",
    [
        "acme/project",
        " acme/project.git\n",
        "acme/project/",
        GITHUB,
        f"{GITHUB}.git/",
        f"{GITHUB}?tab=readme-ov-file#usage",
        "HTTPS://GitHub.com:443/acme/project",
        "git+https://github.com/acme/project.git",
    ],
)
def test_every_spelling_of_a_github_repository_is_the_same_remote(written, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "github-secret\n")
    endpoint = locate(written)
    assert (endpoint.remote.url, endpoint.web_url) == (f"{GITHUB}.git", GITHUB)
    assert (endpoint.owner, token_of(endpoint)) == ("acme", "github-secret")
    assert endpoint.forge is not None
    assert redact("a github-secret") == "a ***"


@pytest.mark.parametrize(
    "written", ["git@github.com:acme/project.git", "ssh://git@github.com:2222/acme/project"]
)
def test_ssh_stays_ssh_and_gets_its_forge_with_a_token(written, monkeypatch):
    assert locate(written).forge is None
    monkeypatch.setenv("GITHUB_TOKEN", "github-secret")
    endpoint = locate(written)
    assert (endpoint.remote.url, endpoint.web_url, token_of(endpoint)) == (written, GITHUB, None)
    assert endpoint.forge is not None


def test_without_a_token_only_a_short_name_has_a_forge():
    assert locate("acme/project").forge is not None
    assert (locate(GITHUB).forge, locate(GITHUB).web_url) == (None, GITHUB)


@pytest.mark.parametrize(
    ("written", "token", "has_forge"),
    [
        ("https://code.example/gitea/acme/project", "forgejo-secret", True),
        ("https://code.example/gitea-2/acme/project", "plain-secret", False),
        ("https://tea.example/acme/project", "gitea-secret", True),
        ("https://code.example:8443/gitea/acme/project", None, False),
        ("http://code.example/gitea/acme/project", None, False),
        ("http://github.com/acme/project", None, False),
        ("https://github.com.other.example/acme/project", None, False),
        ("https://github.com@other.example/acme/project", None, False),
        ("https://other.example/github.com/acme/project", None, False),
        ("git://github.com/acme/project", None, False),
        ("git@other.example:acme/project", None, False),
        ("me@tea.example:/srv/git/project.git", None, False),
    ],
)
def test_a_token_goes_only_to_its_own_host(written, token, has_forge, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "github-secret")
    monkeypatch.setenv("GITEA_URL", "https://tea.example/")
    monkeypatch.setenv("GITEA_TOKEN", "gitea-secret")
    endpoint = locate(written, hosts=HOSTS)
    assert (token_of(endpoint), endpoint.forge is not None) == (token, has_forge)


@pytest.mark.parametrize(
    ("variable", "value", "url", "api_url"),
    [
        ("SERVER", "https://git.example/", "https://git.example", "https://git.example/api/v3"),
        ("API", "https://git.example/api/v3/", "https://git.example", "https://git.example/api/v3"),
        ("SERVER", "https://acme.ghe.com", "https://acme.ghe.com", "https://api.acme.ghe.com"),
        ("API", "https://api.github.com", "https://github.com", "https://api.github.com"),
    ],
)
def test_either_github_variable_implies_the_other(variable, value, url, api_url, monkeypatch):
    monkeypatch.setenv(f"GITHUB_{variable}_URL", value)
    assert environment_sites()[0].api_url == api_url
    assert locate("acme/project").remote.url == f"{url}/acme/project.git"


def test_an_enterprise_token_never_goes_to_public_github(monkeypatch):
    monkeypatch.setenv("GITHUB_API_URL", "https://git.example/api/v3")
    monkeypatch.setenv("GITHUB_TOKEN", "enterprise-secret")
    endpoint = locate(GITHUB)
    assert (token_of(endpoint), endpoint.forge, endpoint.web_url) == (None, None, GITHUB)


def test_the_most_specific_token_wins(monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "from-environment")
    bare = Host(url="https://github.com", kind="github")
    hosts = (Host(url="https://github.com", kind="github", token="from-config"),)
    with_password = GITHUB.replace("//", "//me:from-url@")
    assert token_of(locate(GITHUB, hosts=(bare,))) == "from-environment"
    assert token_of(locate(GITHUB, hosts=hosts)) == "from-config"
    assert token_of(locate(with_password, hosts=hosts)) == "from-url"
    assert token_of(locate(with_password, "from-mirror", hosts=hosts)) == "from-mirror"


def test_a_hosts_unset_token_fails_only_that_host():
    hosts = (HOSTS[0].model_copy(update={"token": UnsetSecret(["FORGEJO_TOKEN"])}),)
    assert locate("acme/project", hosts=hosts).web_url == GITHUB
    with pytest.raises(MirrorbotError, match="FORGEJO_TOKEN"):
        locate("https://code.example/gitea/acme/project", hosts=hosts)


@pytest.mark.parametrize(
    ("credentials", "user", "secret"),
    [
        ("me:p%40ss%2Fword", "me", "p@ss/word"),
        ("me:with@sign", "me", "with@sign"),
        ("ghp_abcdefghijklmnop", "x-access-token", "ghp_abcdefghijklmnop"),
        ("ab12" * 10 + ":x-oauth-basic", "x-access-token", "ab12" * 10),
    ],
)
def test_a_password_is_moved_out_of_the_url(credentials, user, secret):
    endpoint = locate(f"https://{credentials}@other.example/team/project.git")
    assert endpoint.name == endpoint.remote.url == "https://other.example/team/project.git"
    assert (endpoint.remote.user, token_of(endpoint)) == (user, secret)
    header = dict(endpoint.remote.git_config())[f"http.{endpoint.remote.url}.extraHeader"]
    assert redact(f"{secret} {header.split()[-1]}") == "*** ***"
    assert secret not in repr(endpoint)


def test_a_user_name_alone_stays_for_credential_helpers():
    url = "https://me@other.example/team/project.git"
    assert (locate(url).remote.url, token_of(locate(url))) == (url, None)


def test_paths_become_absolute(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "me"))
    for written, path, owner in [
        ("~/my fork.git", "me/my fork.git", "my fork"),
        ("./a/b/", "a/b", "b"),
        ("up.bundle", "up.bundle", "up"),
        ("./odd:name", "odd:name", "odd:name"),
        ("work/tree/.git", "work/tree/.git", "tree"),
    ]:
        endpoint = locate(written, "unused-token")
        assert (endpoint.remote.url, endpoint.owner) == (str(tmp_path / path), owner)
        assert (endpoint.forge, endpoint.web_url, token_of(endpoint)) == (None, None, None)
    assert locate("file:///srv/up.git").remote.url == "file:///srv/up.git"


def test_a_folder_wins_over_a_short_name_only_on_the_command_line(tmp_path):
    (tmp_path / "acme/project").mkdir(parents=True)
    assert locate("acme/project").remote.url == str(tmp_path / "acme/project")
    assert locate("acme/project", mirrors=(Mirror(fork="acme/project"),)).web_url == GITHUB
    assert find_location("acme/project", folders_win=False).web_url == GITHUB
    assert locate(environment_sites()[0].address_of("acme/project")).web_url == GITHUB


@pytest.mark.parametrize(
    ("written", "hint"),
    [
        ("", "not a repository"),
        ("ext::true", "not a repository"),
        ("fd::3", "not a repository"),
        ("ext::true https://other.example/a", "not a repository"),
        ("--upload-pack=true", "not a repository"),
        ("ssh://-oOption/a", "not a repository"),
        ("ssh://git@-oOption/a", "not a repository"),
        ("git@-oOption:a", "not a repository"),
        ("other.example:-a", "not a repository"),
        ("ftp://other.example/a", "not a repository"),
        ("https:///a", "not a repository"),
        ("acme/pro\nject", "not a repository"),
        ("github.com/acme/project", "write https://github.com/acme/project"),
        (f"{GITHUB}/tree/main", "OWNER/NAME"),
        ("https://me:hunter/22@other.example/a", "Percent-encode"),
        ("me:hunter22@other.example/a", "https://"),
    ],
)
def test_refuses_what_is_no_repository(written, hint):
    with pytest.raises(UsageError, match=hint) as refusal:
        locate(written)
    assert "hunter" not in str(refusal.value)


@pytest.mark.parametrize("token", ["two\nlines", "\u201cquoted\u201d"])
def test_refuses_a_token_that_was_pasted_badly(token):
    with pytest.raises(UsageError, match="Copy it again"):
        locate("acme/project", token)


def test_heavy_libraries_load_only_when_they_are_needed():
    script = """
import sys
from mirrorbot.forges.sites import find_location
find_location("acme/project").remote
assert not {"pydantic", "requests", "github", "git"} & set(sys.modules)
from mirrorbot.forges.access import TokenAccess
from mirrorbot.settings.model import Config
TokenAccess(Config()).locate("acme/project")
assert "github" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "written",
    [f"{GITHUB}.git", "https://github.com:443/Acme/project", "git@github.com:acme/project"],
)
def test_a_config_takes_the_same_spellings_for_one_repository(written):
    assert identity(written) == identity("acme/project")
