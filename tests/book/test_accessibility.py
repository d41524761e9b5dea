"""axe-core's automatic checks. A chapter takes seconds, so by default only the home page is run."""

import os

import pytest
from axe_playwright_python.sync_playwright import Axe

from posenc_course import book

PAGES = [*book.pages(), "search"] if os.environ.get("POSENC_EVERY_PAGE") else ["index"]
WCAG = {"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]}


@pytest.mark.parametrize(("folder", "colours"), [("", "light"), ("zh/", "dark")])
@pytest.mark.parametrize("name", PAGES)
def test_axe_finds_no_fault(browser, address, folder, colours, name):
    # A Chinese browser, so that the offer of Chinese is checked too.
    phone = {"viewport": {"width": 390, "height": 800}, "color_scheme": colours, "locale": "zh-CN"}
    with browser.new_page(**phone) as page:
        page.goto(f"{address}{folder}{name}.html")
        page.eval_on_selector_all(
            ".hide, .posenc-hint, .posenc-solution", "all => all.map(d => d.open = true)"
        )
        page.wait_for_function("document.getAnimations().length === 0")  # code fades in
        results = Axe().run(page, options=WCAG)
    assert results.violations_count == 0, results.generate_report()
