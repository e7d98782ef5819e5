"""report.html in real Chromium, and its size."""

import shutil

import pytest

from benchmarks.judging import write_history
from chaos_agents.report.folder import close_run
from chaos_agents.report.sections import tasks
from chaos_agents.report.text import printable
from tests.report.test_stored import STORED
from tests.support.browser import CHROMIUM, Browser
from tests.support.histories import NAMES, on_calls
from tests.support.reports import (
    HOSTILE,
    Chain,
    chat,
    doubled_writes,
    outage,
    store,
    struck,
    with_a_kill,
    with_a_leak,
)

ROWS = "#tasks tbody tr > :first-child"
OPEN = "document.querySelector('dialog').open"
CLOSED = f"!{OPEN} && !location.hash.startsWith('#task-')"
DOWN = {"status": 503, "fault": "boom"}
# What a reader would stumble on, each with its text.
FLAWS = """(() => {
  const flaws = [], root = document.querySelector("dialog[open]") ?? document.documentElement;
  if (root.scrollWidth > innerWidth) flaws.push("the page scrolls sideways");
  for (const box of root.querySelectorAll("*")) {
    const scrolls = box.scrollWidth > box.clientWidth + 1 && getComputedStyle(box).overflowX === "auto";
    if (scrolls && !getComputedStyle(box, "::before").content.includes("Scroll")) flaws.push(box.innerText);
  }
  const nodes = document.createTreeWalker(root, NodeFilter.SHOW_TEXT), range = new Range();
  for (let node; (node = nodes.nextNode()); ) {
    const parent = node.parentElement;
    if (!node.data.trim() || !parent.checkVisibility()) continue;
    const size = parseFloat(getComputedStyle(parent).fontSize) * (parent.getScreenCTM?.().a ?? 1);
    if (size < 11) flaws.push(`too small: ${node.data}`);
    for (const word of node.data.matchAll(/\\w+/g)) {
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) flaws.push(`split: ${word}`);
    }
  }
  return flaws;
})()"""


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

    for link, task in (("#tasks tr[data-task='5'] .long", 5), (".links a", 3), (".links a", 3)):
        browser.click(link)
        browser.until("document.querySelector('dialog').open")
        assert browser.texts("dialog h2") == [f"Task {task} wrong"]
        assert "back → db" in browser.texts("dialog .first-hop")[0]
        browser.click("dialog button")
        browser.until(CLOSED)
        assert browser.texts("dialog h2") == []
    assert (browser.complaints, browser.requests) == ([], [url])


def passing():
    history = Chain().step("outage", on_calls())
    history.ask("error", db=DOWN, llm={"served": "script"})
    return history


def inconclusive():
    history = Chain().step("outage", on_calls())
    history.ask()
    return history


def page_of(kind, folder, monkeypatch):
    if kind == "search":
        close_run(shutil.copytree(STORED / "format-2", folder / "run"))
        return (folder / "run/report.html").as_uri()
    if kind == "sampled":
        monkeypatch.setattr(tasks, "MOST_TASKS", 5)
    histories = {"passing": passing, "inconclusive": inconclusive, "sampled": outage}
    return address(histories[kind]() if kind in histories else with_a_kill(with_a_leak(Chain())), folder)


@pytest.mark.system
@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("failing", ["fail", "Fix front and back first. With strike on back-1, 1 of 2", "gets no error"]),
        ("passing", ["pass", "Every check held", "A scripted model answered on front/llm"]),
        ("inconclusive", ["inconclusive", "has not earned a pass", "fired in outage"]),
        ("sampled", ["fail", "Fix back first.", "4 wrong"]),
        ("search", ["fail", "The search confirmed 1 finding", "first."]),
    ],
)
def test_each_kind_of_run_says_what_matters_first_and_reads_well_at_any_width(
    browser, tmp_path, monkeypatch, kind, words
):
    url = page_of(kind, tmp_path, monkeypatch)
    on_screen = """[...document.querySelectorAll("main :is(h1, p, dt)")]
        .filter(e => e.getBoundingClientRect().bottom < innerHeight).map(e => e.textContent).join()"""
    for width in (1280, 390):
        browser.open(url, width=width, height=844)
        browser.value("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        assert [each for each in words if each not in browser.value(on_screen)] == []
        assert browser.value(FLAWS) == []
        browser.click("#tasks tbody a")
        browser.until(OPEN)
        assert browser.value(FLAWS) == []
    places = "[...document.querySelectorAll('a')].map(a => a.getAttribute('href').slice(1).split('?')[0])"
    dead = f"{places}.filter(id => !document.getElementById(id.replace(/^task-/, 'story-')))"
    assert (browser.value(dead), browser.complaints, browser.requests) == ([], [], [url])


def test_the_search_for_flaws_would_notice_each(browser, tmp_path):
    browser.open(address(outage(), tmp_path), width=390)
    style = ".first { width: 60px } .lead { font-size: 7px } .scroll::before { content: none !important }"
    browser.value(f"document.querySelector('style').append('{style}')")
    flaws = str(browser.value(FLAWS))
    assert "split: presented" in flaws and "too small: 1 of 1 step" in flaws and "pass^5" in flaws


def test_a_doubled_write_is_explained_linked_and_not_shown_as_correct(browser, tmp_path):
    browser.open(address(doubled_writes(), tmp_path) + "#weak-point-1")
    assert "differs from what callers were told" in browser.texts("details:target[open] .kind")[0]
    assert browser.texts(".rates .num")[0].startswith("2 of 2")
    browser.click(".links a + a")
    browser.until("location.hash.startsWith('#tasks?')")
    assert (browser.texts(ROWS), browser.texts("#tasks .chip")) == (["2", "3"], ["doubled write"] * 2)


def test_totals_agree_between_sections_and_the_page_says_what_they_count(browser, tmp_path):
    history = outage()
    history.call(history.task("wrong", purpose="extra"), on="back-1", route="db", **DOWN)
    browser.open(address(history, tmp_path) + "#tasks?outcome=wrong")
    assert (browser.texts(".total"), browser.texts("#shown")) == (["9 correct", "5 wrong"], ["5"])
    assert "5 of 5" in browser.texts(".first")[0] and browser.texts(".rates .num")[0].startswith("5 of 5")
    assert "14 tasks, of which 1 went beyond the plan" in browser.texts("#counted")[0]
    assert browser.texts("#steps tr:nth-child(2) td:last-child")[0] == "1 wrong"


def test_a_kills_mark_is_on_its_line_with_its_time_and_leads_to_its_tasks(browser, tmp_path):
    browser.open(address(with_a_kill(Chain()), tmp_path))
    middles = "[...document.querySelectorAll('.blow :is(line, .mark)')].map(e => e.getBoundingClientRect())"
    line, mark = browser.value(f"{middles}.map(box => box.x + box.width / 2)")
    assert abs(line - mark) < 1 and browser.texts(".blow text") == ["✕", "4.0s"]
    browser.click(".blow .mark")
    browser.until("location.hash.startsWith('#tasks?')")
    assert browser.texts(ROWS) == ["4"]


def test_a_filter_has_an_address_and_a_number_finds_its_task_first(browser, tmp_path):
    browser.open(address(outage(), tmp_path))
    browser.choose("[name=text]", "2")
    assert browser.texts(ROWS)[:2] == ["2", "3"]
    browser.choose("[name=text]", "")
    browser.choose("[name=fault]", "boom")
    browser.open(browser.value("location.href"))
    assert browser.texts(ROWS) == ["3", "4", "5", "6"]


def test_a_task_that_the_page_lacks_says_where_it_is(browser, tmp_path, monkeypatch):
    browser.open(page_of("sampled", tmp_path, monkeypatch) + "#task-12")
    assert "chaos-agents trace DIR 12" in browser.texts("dialog article")[0]
    browser.click("dialog button")
    browser.until(CLOSED)
    assert "a sample of 5 of 13 tasks" in browser.texts("#sampling")[0]
    browser.choose("[name=text]", "777777")
    assert browser.texts("#absent") == ["The run has no task 777777; its tasks are 0 to 12."]


def test_a_story_outlives_a_double_click_and_leaves_back_working(browser, tmp_path):
    browser.open(address(outage(), tmp_path))
    browser.click("nav a[href='#tasks']")
    for _ in range(2):
        browser.click("#tasks tbody a", times=2)
        assert browser.texts("dialog h2") == ["Task 3 wrong"]
        browser.click("dialog button", times=2)
        browser.until(f"{CLOSED} && location.hash === '#tasks'")
    browser.value("history.back()")
    browser.until("location.hash !== '#tasks'")
    assert browser.value(f"[location.hash, {OPEN}]") == ["", False]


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
def test_the_report_on_100_000_tasks_is_under_5_mb(tmp_path):
    write_history(tmp_path / "history.jsonl", "two agents", 1_100_000)
    close_run(tmp_path)
    page = (tmp_path / "report.html").read_bytes()
    assert len(page) < 5_000_000 and b"This is a sample of 500 of 100,009 tasks" in page
    assert (tmp_path / "result.json").stat().st_size < 1_000_000
