"""report.html in real Chromium, and its size."""

import subprocess
import sys

import pytest

from benchmarks.judging import write_history
from chaos_agents.report.text import printable
from tests.support.browser import CHROMIUM, Browser
from tests.support.histories import NAMES, on_calls
from tests.support.reports import HOSTILE, Chain, chat, outage, store, struck

ROWS = "#tasks tbody tr > :first-child"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


def address(history, folder):
    return (store(history, folder) / "report.html").as_uri()


def test_a_reader_filters_and_opens_a_task_with_no_error_and_no_request(browser, tmp_path):
    browser.open(url := address(outage(), tmp_path))
    assert browser.texts("h1") == ["fail test"] and len(browser.texts(ROWS)) == 13
    browser.choose("[name=outcome]", "wrong")
    assert browser.texts(ROWS) == ["3", "4", "5", "6"]
    browser.choose("[name=step]", "baseline")
    assert (browser.texts(ROWS), browser.texts("#shown")) == ([], ["0"])
    browser.choose("[name=step]", "outage")
    browser.click("[name=text]")
    browser.send("Input.insertText", text=NAMES.traceparent(5).split("-")[1])
    assert browser.texts(ROWS) == ["5"]

    for link, task in (("#tasks tr[data-task='5'] .long", 5), (".points a", 3), (".points a", 3)):
        browser.click(link)
        browser.until("document.querySelector('dialog').open")
        assert browser.texts("dialog h2") == [f"Task {task} wrong"]
        assert "back → db" in browser.texts("dialog .first-hop")[0]
        browser.click("dialog button")
        browser.until("!location.hash")
        assert browser.texts("dialog h2") == []
    assert (browser.complaints, browser.requests) == ([], [url])


def test_an_agents_words_stay_text_and_fit_a_narrow_dark_screen(browser, tmp_path):
    history = outage(HOSTILE)
    said = {"request": HOSTILE, "path": "/" + HOSTILE, "tools": (HOSTILE,), "detail": HOSTILE}
    task = history.ask(
        "wrong", HOSTILE, llm=chat(HOSTILE, HOSTILE), db=said | {"faults": struck("boom", "a", HOSTILE)}
    )
    history.sample(on="back-1", gauges={"<img src=x>": 1.0})
    browser.open(url := address(history, tmp_path) + f"#task-{task}", width=380, scheme="dark")
    assert printable(HOSTILE) in browser.texts("dialog .said") and printable(HOSTILE) in browser.texts(
        ".points .said"
    )
    assert browser.value("[document.images.length, document.scripts.length]") == [0, 1]
    assert browser.value(
        "[document.documentElement, document.querySelector('dialog')].map(e => e.scrollWidth <= 380)"
    ) == [True, True]
    assert browser.value("getComputedStyle(document.body).backgroundColor") == "rgb(15, 18, 23)"
    assert (browser.complaints, browser.requests) == ([], [url.partition("#")[0]])


def test_the_page_may_not_use_the_network_and_the_test_would_notice(browser, tmp_path):
    browser.open(address(outage(), tmp_path))
    browser.value(
        "new Promise(done => Object.assign(new Image(), {onerror: () => done(), src: 'other.png'}))"
    )
    assert "Content Security Policy" in str(browser.complaints)


@pytest.mark.slow
def test_long_stories_are_sampled_to_keep_the_page_small(tmp_path):
    history, long = (
        Chain().step("s", on_calls()),
        {"request": "<" * 900, "response": "&" * 900, "fault": "boom"},
    )
    for _ in range(60):
        history.ask("wrong", db=[long] * 40)
    page = (store(history, tmp_path) / "report.html").read_bytes()
    assert len(page) < 5_000_000 and b" of 63 tasks" in page and b'id="story-3"' in page


@pytest.mark.slow
def test_the_operators_judge_reports_on_100_000_tasks_in_under_5_mb(tmp_path):
    write_history(tmp_path / "history.jsonl", "two agents", 1_100_000)
    subprocess.run([sys.executable, "-m", "chaos_agents.report", tmp_path], check=True)
    page = (tmp_path / "report.html").read_bytes()
    assert len(page) < 5_000_000 and b"This is a sample of 500 of 100,009 tasks" in page
    assert (tmp_path / "result.json").stat().st_size < 1_000_000
