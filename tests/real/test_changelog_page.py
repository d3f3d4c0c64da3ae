import pytest

from mirrorbot.changelog import read_changelog
from mirrorbot.changelog.model import Note
from mirrorbot.render.changelog_page import ChangelogPage
from mirrorbot.render.changelogs import render_changelog
from tests.support.browser import browser_page
from tests.support.changelogs import change, changelog_of, commit_id

pytestmark = pytest.mark.real

HOSTILE = "</li></details><img src=x onerror=\"document.title='ran'\"> " + "long" * 60
INNER = commit_id("An inner commit")


@pytest.fixture(scope="module")
def browser():
    with browser_page() as page:
        yield page


@pytest.fixture
def show(browser, tmp_path):
    def show(changelog, served=None):
        path = tmp_path / "changelog.html"
        text = render_changelog(changelog, "html", title="v1..v2", served=served)
        path.write_text(text, encoding="utf-8")
        browser.goto(path.as_uri())
        return browser

    return show


def sample():
    deprecation = change(
        "Deprecate `run`", "Runtime", body="Call start.\n\n  Indented.", paths=["run.py"]
    )
    deprecation.commits.append(INNER)
    deprecation.notes = [Note("Prefer start to run.", "NEWS.md")]
    return changelog_of(
        *(change(f"Tune pass {n}", "Compiler") for n in range(100)),
        *(change(f"Tune queue {n}", "Runtime", origin_ids=[f"9000{n}"]) for n in range(23)),
        deprecation,
        change(HOSTILE, "Runtime", body=HOSTILE, paths=[HOSTILE]),
    )


@pytest.fixture
def page(show):
    return show(sample())


def visible_entries(page):
    return page.locator("#changes li:visible").all_inner_texts()


def test_bars_are_to_scale_and_choose_their_area_without_erasing_the_words(page):
    large, small = (bar.bounding_box()["width"] for bar in page.locator(".bar").all())
    assert large / small == pytest.approx(4, rel=0.02)
    assert visible_entries(page) == []

    page.locator(".chart a", has_text="Runtime").click()
    assert len(visible_entries(page)) == 25

    page.fill("#filter", "tune")
    assert len(visible_entries(page)) == 23
    assert page.locator(".area > summary:visible").inner_text() == "Runtime 23 of 25 changes"

    page.locator(".chart a", has_text="Compiler").click()
    assert (page.input_value("#filter"), page.inner_text("#matches")) == (
        "tune",
        "100 changes match",
    )


@pytest.mark.parametrize(
    ("typed", "count", "message"),
    [
        ("queue TUNE", 23, "23 changes match"),
        ("900022", 1, "1 change matches"),
        (commit_id("Tune pass 7"), 1, "1 change matches"),
        (INNER[:8], 1, "1 change matches"),
        ("deprecations", 1, "1 change matches"),
        ("run.py", 1, "1 change matches"),
        ("commit", 0, "0 changes match"),
    ],
)
def test_the_count_is_of_what_shows(page, typed, count, message):
    page.fill("#filter", typed)
    assert page.locator("li:visible").count() == count
    assert page.inner_text("#matches") == message

    page.click("#clear")
    assert page.locator(".area > summary:visible").all_inner_texts() == [
        *("Compiler 100 changes", "Runtime 25 changes")
    ]
    assert visible_entries(page) == []


def test_an_entry_opens_by_keyboard_and_its_link_brings_the_view_back(page):
    for key in ("/", *"start", "Tab", "r", *["Tab"] * 3, "Enter"):
        page.keyboard.press(key)
    page.wait_for_url("**open=*")
    link = page.url
    page.goto("about:blank")
    page.goto(link)

    assert (page.input_value("#filter"), page.input_value("#area")) == ("start", "Runtime")
    [entry] = visible_entries(page)
    for part in ("Prefer start to run.", "Call start.\n\n  Indented.", "run.py", INNER[:10]):
        assert part in entry


def test_a_highlight_leads_to_its_entry(page):
    page.locator("#highlights li > a").first.click()

    page.get_by_text("Indented.").wait_for()


def test_a_digests_areas_are_chosen_at_first_and_can_be_widened(show):
    page = show(sample(), ChangelogPage(areas=["RUNTIME", "nothing"]))
    assert page.inner_text("#matches") == "25 changes match"

    page.select_option("#area", "")
    page.fill("#filter", "tune")
    page.reload()

    assert page.inner_text("#matches") == "123 changes match"


def test_commit_text_stays_text_and_fits_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    page.fill("#filter", "onerror")
    page.locator("li summary:visible").click()

    assert visible_entries(page)[0].count(HOSTILE) == 3
    assert page.title() == "v1..v2"
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_the_filter_is_on_a_phones_first_screen_however_many_areas_there_are(show):
    page = show(changelog_of(*(change("Tune it", f"Area {n}") for n in range(30))))
    page.set_viewport_size({"width": 375, "height": 700})

    assert page.locator("#area").bounding_box()["y"] < 600
    page.select_option("#area", "Area 29")
    assert len(visible_entries(page)) == 1


def test_a_real_releases_commits_are_found_by_id(show, history):
    jax, release = history("jax"), "jax-v0.8.0..jax-v0.8.1"
    page = show(read_changelog(jax.path, [release]))

    lost = page.evaluate(
        """commits => commits.filter((commit) => {
            show(commit, "");
            return !document.querySelector("#changes li:not([hidden])");
        })""",
        sorted(jax.commits(release))[::5],
    )

    assert lost == []
