import pytest

from mirrorbot.render.changelogs import render_changelog
from tests.support.browser import browser_page
from tests.support.changelogs import change, changelog_of, commit_id

pytestmark = pytest.mark.real

HOSTILE = "</li></details><img src=x onerror=\"document.title='ran'\"> " + "long" * 60


@pytest.fixture(scope="module")
def browser():
    with browser_page() as page:
        yield page


@pytest.fixture
def page(browser, tmp_path):
    changelog = changelog_of(
        *(change(f"Tune pass {n}", "Compiler") for n in range(100)),
        *(change(f"Tune queue {n}", "Runtime", origin_ids=[f"9000{n}"]) for n in range(24)),
        change(HOSTILE, "Runtime"),
    )
    path = tmp_path / "changelog.html"
    path.write_text(render_changelog(changelog, "html", title="v1..v2"), encoding="utf-8")
    browser.goto(path.as_uri())
    return browser


def visible_entries(page):
    return page.locator("li:visible").all_inner_texts()


def test_bars_are_to_scale_and_open_their_area(page):
    large, small = (bar.bounding_box()["width"] for bar in page.locator(".bar").all())
    assert large / small == pytest.approx(4, rel=0.02)
    assert visible_entries(page) == []

    page.locator(".chart a", has_text="Runtime").click()

    assert len(visible_entries(page)) == 25


@pytest.mark.parametrize(
    ("typed", "count", "message"),
    [
        ("runtime TUNE", 24, "24 changes match"),
        ("900023", 1, "1 change matches"),
        (commit_id("Tune pass 7"), 1, "1 change matches"),
        ("nothing like it", 0, "0 changes match"),
    ],
)
def test_the_filter_narrows_the_list_and_clears(page, typed, count, message):
    page.fill("#filter", typed)
    assert len(visible_entries(page)) == count
    assert page.inner_text("#matches") == message

    page.fill("#filter", "")
    assert page.locator("summary:visible").count() == 2
    assert visible_entries(page) == []


def test_commit_text_stays_text_and_fits_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    page.fill("#filter", "onerror")

    assert visible_entries(page)[0].startswith(HOSTILE)
    assert page.title() == "v1..v2"
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
