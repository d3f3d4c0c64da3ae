"""Headless Chromium, for the `real` tests of pages."""

from contextlib import contextmanager

from tests.support.needs import need_program


@contextmanager
def browser_page():
    """A Playwright page. A script error on it fails the test."""
    program = need_program("chromium")
    from playwright.sync_api import sync_playwright

    errors = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page()
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors
