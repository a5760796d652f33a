import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

pytest.register_assert_rewrite("browsing")

# Without these Chromium calls home.
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def pytest_itemcollected(item):
    if "browser" in item.fixturenames:
        item.add_marker("processes")


@pytest.fixture(scope="module")  # While Playwright runs, no other test could start an event loop.
def browser():
    chromium = shutil.which(os.environ.get("DICETOWN_CHROMIUM") or "chromium")
    if chromium is None:
        pytest.fail("Install chromium, or set DICETOWN_CHROMIUM to the path of Chromium or Chrome.")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=OFFLINE) as browser,
    ):
        yield browser


@pytest.fixture
def page(browser):
    """A fresh profile. An error in a script, or a request that leaves loopback, fails the test."""
    with browser.new_context(reduced_motion="reduce") as context:
        errors, requests = [], []
        context.on("weberror", lambda error: errors.append(error.error))
        context.on("request", lambda request: requests.append(request.url))
        yield context.new_page()
    assert errors == []
    assert all(url.startswith(("http://127.0.0.1:", "file:", "blob:")) for url in requests)
