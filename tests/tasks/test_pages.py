"""`reconcile` on a list in pages, read by the real load."""

import pytest

from tests.support.histories import NAMES, History

FIRST, SECOND, THIRD = ({"entries": [{"id": NAMES.id(number)}]} for number in range(3))
NEXT, CURSOR = {"next": "$.next"}, {"cursor": "$.next", "parameter": "after"}


def judged(load, server, pages, **order):
    """Three tasks were a success."""
    rule = {"name": "db", "path": "/all", "ids": "$.entries[*].id", "pages": pages}
    history = History(reconcile={"rules": [rule]}).step()
    history.tasks("correct", "correct")
    history.add(load.read(url=f"{server.url}/all?size=1", pages=pages, **order))
    return history


def linked(body, *links):
    def reply(visit):
        # Names that differ in case make one line each.
        visit.reply(body, **dict(zip(("Link", "LINK"), links, strict=False)))

    return reply


@pytest.mark.parametrize(("last", "verdict"), [(THIRD, "pass"), (SECOND, "fail"), ({"entries": []}, "fail")])
def test_link_headers_are_followed(load, serve, last, verdict):
    server = serve(
        linked(FIRST, '</all?page=9>; title="a, rel=next"; rel="last", <?page=2>; rel="next"'),
        linked(SECOND, "</all?page=3>; rel=next", '</all?page=1>; rel="prev first"'),
        last,
    )
    headers = [{"name": "X-Pass", "env": "TOKEN"}]
    assert judged(load, server, {}, headersFrom=headers).verdict("reconcile") == verdict
    assert [visit.path for visit in server.visits] == ["/all?size=1", "/all?page=2", "/all?page=3"]
    assert {visit.headers["X-Pass"] for visit in server.visits} == {load.token}


def test_a_next_url_is_followed(load, serve):
    server = serve(
        lambda visit: visit.reply(FIRST | {"next": f"{server.url}/all?page=2#top"}),
        SECOND | {"next": "more/zürich 3"},
        THIRD | {"next": None},
    )
    assert judged(load, server, NEXT).verdict("reconcile") == "pass"
    assert [visit.path for visit in server.visits[1:]] == ["/all?page=2", "/more/z%C3%BCrich%203"]


def test_a_cursor_takes_the_place_of_the_last(load, serve):
    server = serve(FIRST | {"next": "a&b=/"}, SECOND | {"next": 0}, THIRD | {"next": ""})
    assert judged(load, server, CURSOR).verdict("reconcile") == "pass"
    assert [visit.path for visit in server.visits[1:]] == [
        "/all?size=1&after=a%26b%3D%2F",
        "/all?size=1&after=0",
    ]


@pytest.mark.parametrize(
    ("second", "pages", "cause"),
    [
        (lambda visit: visit.reply({}, 503), NEXT, "503 on page 2"),
        (lambda visit: visit.reply(SECOND, missing=5), NEXT, "on page 2"),
        ("<html>", NEXT, "no JSON on page 2"),
        ({"error": "try later"}, NEXT, "page 2 of GET /all has no $.entries"),
        (SECOND | {"next": "/2"}, NEXT, "page 3 that it had read already"),
        (SECOND | {"next": "/3"}, NEXT | {"most": 2}, "more pages than pages.most"),
        (SECOND | {"next": {"page": 3}}, NEXT, "no single next page at $.next"),
        (SECOND | {"next": "http://[bad"}, NEXT, "another origin"),
        (SECOND | {"pad": "x" * (2**23 - 100)}, NEXT, "larger than 8 MiB together"),
    ],
)
def test_a_list_that_is_cut_is_inconclusive_even_with_a_doubled_task(load, serve, second, pages, cause):
    server = serve({"entries": FIRST["entries"] * 2, "next": "/2"}, second)
    finding = judged(load, server, pages).only("reconcile")
    assert finding.verdict == "inconclusive" and cause in finding.message


def test_another_origin_is_not_asked(load, serve):
    other = serve(SECOND)
    finding = judged(load, serve(FIRST | {"next": f"{other.url}/all"}), NEXT).only("reconcile")
    assert (finding.verdict, other.visits) == ("inconclusive", []) and "another origin" in finding.message


def test_a_loss_says_so_where_the_path_to_the_next_page_led_nowhere(load, serve):
    finding = judged(load, serve(FIRST | {"following": "/2"}), NEXT).only("reconcile")
    assert finding.verdict == "fail" and "The first page has no $.next" in finding.message
