"""The dashboard's page, in headless Chromium."""

import http.server
import itertools
import json
import threading

import pytest
from browser import Browser
from harness import QUICK, wait_for
from kit import append, chain, from_source, json_module, numbers, stream_module
from web import serve

# One process has them all, so that they share a browser.
pytestmark = pytest.mark.xdist_group("browser")

MARKUP = "<img src=x onerror=window.struck=1><script>window.struck=1</script>&lt;'\"</td>"
ENTER, ESCAPE = "\ue007", "\ue00c"
WHICH_LINKS_HIT_A_STAGE = """
    const isInside = ({x, y}) => [...document.querySelectorAll(".node")].some((n) =>
        x > n.offsetLeft && x < n.offsetLeft + n.offsetWidth &&
        y > n.offsetTop && y < n.offsetTop + n.offsetHeight);
    const steps = Array.from({length: 40}, (_, i) => (i + 0.5) / 40);
    return [...document.querySelectorAll(".track")].map((path) =>
        steps.some((t) => isInside(path.getPointAtLength(t * path.getTotalLength()))))"""


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    made = Browser(tmp_path_factory.mktemp("chromium"))
    yield made
    made.close()


@pytest.fixture
def page(chromium, local):
    """Fails if the console has anything, or the page has asked another origin."""
    yield chromium
    strangers = chromium.run("""
        return performance.getEntriesByType("resource").map((entry) => entry.name)
            .filter((url) => new URL(url).origin !== location.origin)""")
    chromium.open("about:blank")
    assert (chromium.complaints(), strangers) == ([], [])


def node(name):
    return f'.node[data-stage="{name}"]'


def boxes(page, selector):
    return page.run(
        """return [...document.querySelectorAll(arguments[0])]
            .map((each) => each.getBoundingClientRect().toJSON())""",
        selector,
    )


def test_markup_stays_text(local, page):
    json_module(
        local,
        """
        print(value["id"], file=sys.stderr, flush=True)
        reply(reject=value["id"])
        """,
    )
    chain(local, [{"id": MARKUP}], "protocol: json", source="format: json, key: id")
    page.open(serve(local).url)
    page.click(node("feed"))
    page.click('a[href="#feed/records"]')
    assert page.wait(".records .key") == MARKUP
    assert page.wait(".records td:last-child") == json.dumps({"id": MARKUP})
    for tab, selector in (("logs", ".logs td"), ("dead", ".letter h3"), ("dead", ".letter dd")):
        assert page.texts("#panel img, #panel script") == []
        page.run("location.hash = arguments[0]", f"work/{tab}")
        page.wait(selector, MARKUP)
    assert page.texts("#panel img, #panel script") == []
    assert page.run("return window.struck") is None


def test_slow_stage_is_pointed_at(local, page):
    stream_module(local, name="quick.py")
    stream_module(local, "time.sleep(0.05)", name="slow.py")
    local.write_lines("in.txt", numbers(10_000))
    local.topology("""
        sources:
          feed: {file: in.txt}
        processors:
          before: {from: feed, run: exec python3 quick.py}
          slow: {from: before, run: exec python3 slow.py}
          after: {from: slow, run: exec python3 quick.py}
        sinks:
          store: {from: after, file: out.txt}
        """)
    dashboard = serve(local)
    page.open(f"{dashboard.url}#slow", scheme="dark")
    page.wait(f"{node('slow')} .flag", "Bottleneck")
    assert page.texts(".flag") == ["Bottleneck"]
    page.wait("#notices", "slow is the bottleneck")
    page.wait("#notices em", "workers")
    page.wait(f"{node('slow')} .lag", "k")
    page.wait(".edge.bottleneck .flow")
    page.wait('.chart .line[d*="L"]')
    assert page.texts("#panel h2") == ["slow"]


def test_stages_in_trouble_stand_out_in_words(local, page):
    local.topology(
        QUICK,
        """
        sources:
          broken: {run: [./missing<b>], every: 1h}
          rare: {run: echo 1, every: 1h, stale_after: 100ms}
          resting: {run: echo 1, every: 1h}
          well: {run: echo 1, every: 1h}
        """,
    )
    page.open(serve(local).url)
    local.etl("pause", "resting")
    for name, word in (("broken", "Failing"), ("rare", "Stale"), ("resting", "Paused")):
        page.wait(f"{node(name)} .flag", word)
        page.wait("#health", f"1 {word.lower()}")
    assert page.texts(f"{node('well')} .flag") == []
    page.wait("#notices .failing", "missing<b>")
    assert page.run("return document.title").startswith("Unhealthy")


def test_thirty_stages_are_laid_out_clear_of_each_other(local, page):
    # Six ranks of five, shuffled between ranks, with links that skip several.
    inputs = {f"s{n}": [f"s{n - n % 5 - 5 + n * 3 % 5}"] for n in range(5, 30)}
    for reader, far in (("s27", "s0"), ("s22", "s6.dead"), ("s18", "s3"), ("s29", "s11")):
        inputs[reader].append(far)
    local.topology(
        "sources:\n",
        *(f"#\n  s{n}: {{file: none.txt}}\n" for n in range(5)),
        "processors:\n",
        *(f"#\n  {n}: {{from: {json.dumps(i)}, key_filter: new}}\n" for n, i in inputs.items()),
    )
    page.open(serve(local).url)
    page.wait(node("s29"))
    assert page.texts(".label") == ["dead"]
    for width, flows in ((1400, "left"), (400, "top")):
        page.resize(width, 900)
        wait_for(
            lambda flows=flows: len({round(box[flows]) for box in boxes(page, ".node")}) == 6,
            "six layers",
        )
        frame, *parts = boxes(page, "#frame, .node, .label")
        assert len(parts) == 31
        for box in parts:
            assert frame["left"] <= box["left"] and box["right"] <= frame["right"]
            assert frame["top"] <= box["top"] and box["bottom"] <= frame["bottom"]
        for a, b in itertools.combinations(parts, 2):
            assert max(a["left"], b["left"]) >= min(a["right"], b["right"]) or max(
                a["top"], b["top"]
            ) >= min(a["bottom"], b["bottom"])
        assert page.run(WHICH_LINKS_HIT_A_STAGE) == [False] * 29
        assert page.run("return document.documentElement.scrollWidth") <= width


def test_applied_change_appears(local, page):
    from_source(local, "run: echo 1")
    page.open(f"{serve(local).url}#store")
    page.wait("#panel h2", "store")
    local.topology("""
        sources:
          feed: {run: echo 1}
        sinks:
          copy: {from: feed, file: copy.txt}
        """)
    local.etl("apply")
    page.wait(node("copy"))
    assert page.texts(".node .name") == ["feed", "copy"]
    assert page.texts("#panel h2") == []
    page.open("about:blank")
    # The stage may have gone between a request for the status and one for its history.
    assert all("stages/store/history" in complaint for complaint in page.complaints())


def test_keyboard_and_a_selection_that_outlasts_refreshes(local, page):
    local.write_lines("in.txt", ["first"])
    from_source(local, "file: in.txt, every: 100ms, settle: 0")
    page.open(serve(local).url)
    page.press(node("store"), ENTER)
    page.press('a[href="#store/records"]', ENTER)
    page.wait(".records", "first")
    page.run('getSelection().selectAllChildren(document.querySelector(".records .text"))')
    append(local, "in.txt", "".join(f"later {n}\n" for n in range(50)))
    page.wait("#totals", "51 in all")
    assert page.run("return String(getSelection())") == "first"
    assert page.run("return document.activeElement.textContent") == "Records"
    page.run("getSelection().empty()")
    page.wait(".records", "later 49")

    fitted = boxes(page, node("feed"))[0]["width"]
    page.press("#frame", "+")
    assert boxes(page, node("feed"))[0]["width"] > fitted
    page.press("#frame", "0" + ESCAPE)
    assert boxes(page, node("feed"))[0]["width"] == pytest.approx(fitted)
    wait_for(lambda: not page.texts("#panel h2"), "the panel to close")


def test_dragging_a_stage_pans_and_does_not_select(local, page):
    from_source(local, "run: echo 1")
    page.open(serve(local).url)
    page.wait(node("feed"))
    (before,) = boxes(page, node("feed"))
    x, y = before["left"] + 20, before["top"] + 20
    for kind, shift in (("mousePressed", 0), ("mouseMoved", 80), ("mouseReleased", 80)):
        page.devtools(
            "Input.dispatchMouseEvent", type=kind, x=x + shift, y=y, button="left", clickCount=1
        )
    assert boxes(page, node("feed"))[0]["left"] == pytest.approx(before["left"] + 80)
    assert page.run("return location.hash") == ""
    page.click("#zoom-fit")
    assert boxes(page, node("feed")) == [before]


def test_token_as_a_password(local, page):
    from_source(local, "run: echo hello")
    local.env["ETL_HTTP_TOKEN"] = "correct-horse-battery-staple"
    url = serve(local).url.replace("//", "//me:correct-horse-battery-staple@")
    page.open(f"{url}#feed/records")
    page.wait(".records", "hello")


def test_behind_a_proxy_that_loses_the_connection(local, page):
    from_source(local, "run: echo hello")
    dashboard = serve(local)
    is_cut = threading.Event()

    class Proxy(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if is_cut.is_set() or not self.path.startswith("/ops/etl/"):
                return self.send_error(502)
            answer = dashboard.get(self.path.removeprefix("/ops/etl/"))
            self.send_response(answer.status)
            self.send_header("Content-Type", answer.headers["Content-Type"])
            self.end_headers()
            self.wfile.write(answer.text.encode())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever).start()
        try:
            page.open(f"http://127.0.0.1:{proxy.server_port}/ops/etl/#feed/records")
            page.wait(".records", "hello")
            assert page.complaints() == []
            is_cut.set()
            page.wait("#offline", "Connection lost")
            assert page.texts("#health") == [""]
            is_cut.clear()
            page.wait("#health", "Healthy")
            assert page.texts("#offline") == [""]
            page.open("about:blank")
        finally:
            proxy.shutdown()
    assert all("502" in complaint for complaint in page.complaints())
