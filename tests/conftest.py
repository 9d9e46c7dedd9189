"""A real headless Chromium for the tests of pages."""

import os
import shutil
from importlib.metadata import version

import pytest

# Without this, its checks cannot be imported beside array-api-compat, which AnnData installs.
if version("scikit-learn").startswith("1.6."):
    os.environ["SCIPY_ARRAY_API"] = "1"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="module")
def browser():
    # One per module: while Playwright runs, its event loop owns the thread, which Dask's tests need.
    path = shutil.which("chromium")
    if path is None:
        (pytest.fail if "CI" in os.environ else pytest.skip)("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def open_page(browser):
    """Opens a file as a Playwright page. A console error or a network request fails the test."""
    faults = []
    context = browser.new_context(offline=True, reduced_motion="reduce")
    context.set_default_timeout(15_000)

    def open_file(path, width=1280):
        address = path.resolve().as_uri()

        def note_request(request):
            if request.url != address and not request.url.startswith(("data:", "blob:")):
                faults.append(f"request: {request.url}")

        def note_message(message):
            if message.type == "error":
                faults.append(f"console: {message.text}")

        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        page.on("request", note_request)
        page.on("console", note_message)
        page.on("pageerror", lambda error: faults.append(f"script: {error}"))
        page.goto(address)
        return page

    yield open_file
    context.close()
    assert not faults
