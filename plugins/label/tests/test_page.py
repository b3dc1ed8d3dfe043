import shutil
from contextlib import ExitStack, closing
from threading import Thread

import pandas as pd
import pytest
from synthcore_label.server import Server

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser):
    """Opens a session's page, which may raise no error and ask no other server."""
    faults = []
    with ExitStack() as opened:

        def visit(session):
            server = opened.enter_context(closing(Server(0)))
            Thread(target=server.serve, args=(session,), daemon=True).start()
            page, own = opened.enter_context(browser.new_page()), server.address.partition("#")[0]
            page.on("pageerror", lambda error: faults.append(error))
            page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
            page.goto(server.address)
            expect(page.locator("#card")).to_be_visible()
            return page

        yield visit
    assert not faults


def press(page, *keys):
    """Press the keys, wait for the next text, and return the one that was on show."""
    shown = page.locator("#text").text_content()
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator("#text")).not_to_have_text(shown)
    return shown


def saved(column="label"):
    return pd.read_csv("out.csv", dtype=str, na_filter=False)[column].tolist()


def test_keys_label_skip_undo_and_search(start, visit):
    page = visit(start())
    texts = [press(page, "2"), press(page, "ArrowRight"), press(page, "1")]
    assert (saved("text"), saved()) == (texts, ["login", "", "billing"])
    press(page, "ArrowLeft")
    expect(page.locator("#text")).to_have_text(texts[2])
    expect(page.locator("#counts li")).to_have_text(["billing18", "login7"])
    page.keyboard.press("/")
    page.keyboard.type("password 12")
    page.locator("#search").fill("password reset")
    page.keyboard.press("Enter")
    expect(page.locator("#reason")).to_have_text("Search: password reset")
    assert {"password", "reset"} <= set(press(page, "2").split())
    page.keyboard.press("Escape")
    expect(page.locator("#text")).to_have_text(texts[2])
    page.reload()
    expect(page.locator("#text")).to_have_text(texts[2])
    assert saved() == ["login", "", "login"]


def test_markup_stays_text_and_arabic_runs_from_the_right(start, visit):
    markup = '<img src="x" onerror="document.title=1"><b>bold</b>'
    pool = pd.DataFrame({"text": [f"الخدمة سيئة جدا {markup}", f"=1+1 لم يصل الطلب بعد {markup}!"]})
    page = visit(start((), pool, {markup: markup, "شكوى": ""}))
    assert page.locator("#text").evaluate("e => getComputedStyle(e).direction") == "rtl"
    first = page.locator("#text").text_content()
    # The key in the place of 2, on an Arabic layout.
    page.locator("body").dispatch_event("keydown", {"key": "٢", "code": "Digit2"})
    expect(page.locator("#text")).not_to_have_text(first)
    page.keyboard.press("1")
    expect(page.locator("#finished")).to_be_visible()
    assert (first in set(pool.text), saved()) == (True, ["شكوى", markup])
    assert (page.locator("img, b").count(), page.title()) == (0, "synthcore label")
    assert not any(text.startswith("=") for text in saved("text"))


def test_among_many_classes_a_few_letters_or_a_digit_pick_one(start, visit):
    names = [
        f"{a}_{b}"
        for a in ["card", "cash", "fee", "pin", "top", "rate", "age"]
        for b in "abcdefghijk"
    ]
    page = visit(start((), classes=dict.fromkeys(names, "")))
    expect(page.locator("#classes button")).to_have_count(77)
    press(page, *"pin d", "Enter")
    press(page, *"fee", "Escape", *"top k", "Enter")
    third = page.locator("#shortlist button bdi").nth(2).text_content()
    press(page, "3")
    assert saved() == ["pin_d", "top_k", third]


def test_tags_are_ticked_and_then_saved(start, visit):
    page = visit(start((), classes={"threat": "", "insult": "", "spam": ""}, tags=["tags"]))
    press(page, "3", "1", "2", "2", "Enter")
    press(page, "Enter")
    page.locator("#add").fill("scam")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="scam").click()
    press(page, "Enter")
    assert saved("tags") == ["threat|spam", "-", "scam"]
