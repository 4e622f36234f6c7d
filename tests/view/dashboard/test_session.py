"""What a page's commands do to a search, and what the page is told."""

import asyncio
import base64
import signal
import socket

import pytest
from bokeh.util.token import generate_jwt_token, generate_session_id
from tornado.httpclient import AsyncHTTPClient
from tornado.websocket import websocket_connect

import swarm_viz as sv
from swarm_viz.view.dashboard import server
from swarm_viz.view.dashboard.session import Session
from tests.support.corridor import Corridor
from tests.support.recording import Recording


def session_of(**options):
    swarm = sv.Swarm(Corridor(), **{"n_walkers": 4, "max_epochs": 10**6, "seed": 7, **options})
    return Session(sv.Feed(swarm), [], "Title")


async def press(page, command, value=None):
    page.take_answer({"command": command, "value": value})
    await asyncio.sleep(0.06)


def controls(page):
    return [control["name"] for control in page.messages[-1]["controls"]]


def test_a_page_starts_keeps_and_repeats_a_search(tmp_path):
    async def visit():
        session = session_of(max_epochs=5)
        page = session.show(Recording)
        page.take_answer({"hello": True})
        await press(page, "file")
        assert controls(page) == ["start"]
        runs = []
        for command in ("start", "again"):
            await press(page, command)
            await session.driver.wait()
            assert controls(page) == ["replay", "file", "again"]
            await press(page, "file")
            (tmp_path / "run").write_bytes(base64.b64decode(page.messages[-1]["offer"]["data"]))
            runs.append(sv.load(tmp_path / "run"))
            assert f"seed {runs[-1].seed}<" in page.messages[-1]["heading"]
        return runs

    for seed, run in enumerate(asyncio.run(visit()), 7):
        plain = sv.Swarm(Corridor(), n_walkers=4, max_epochs=5, seed=seed).run()
        assert run.seed == seed
        assert run.trajectory.equals(plain.trajectory)


@pytest.mark.parametrize(
    "answer",
    [
        {"command": "n_walkers", "value": 10**9},
        {"command": "n_walkers", "value": "8"},
        {"command": "reward_scale", "value": float("nan")},
        {"command": "max_epochs", "value": 1},
        {"command": "again"},
        {"command": ["stop"]},
        "stop",
    ],
)
def test_a_page_can_do_only_what_its_controls_offer(answer):
    async def visit():
        session, errors = session_of(), []
        asyncio.get_running_loop().set_exception_handler(lambda _loop, error: errors.append(error))
        page = session.show(Recording)
        session.start(paused=True)
        driver = session.driver
        page.take_answer(answer)
        await press(page, "distance_scale", 2)
        for _ in range(2):
            await press(page, "epoch")
        assert session.is_running
        assert session.driver is driver
        assert errors == []
        page.close()
        return session.feed.planner.result()

    assert asyncio.run(visit()).changes["setting"].tolist() == ["distance_scale"]


def test_a_search_ends_with_its_last_page_or_with_the_one_that_owns_it():
    async def visit(owns_search):
        session = session_of()
        first, second = session.show(Recording, owns_search), session.show(Recording)
        session.start(paused=True)
        first.close()
        goes_on = session.is_running
        second.close()
        return goes_on, session.is_running

    assert asyncio.run(visit(owns_search=False)) == (True, False)
    assert asyncio.run(visit(owns_search=True)) == (False, False)


@pytest.mark.parametrize(("steps", "width"), [(1, "25.0%"), (9, "100.0%")])
def test_the_bar_fills_only_if_the_search_ran_its_course(steps, width):
    async def visit():
        session = session_of(max_epochs=4)
        page = session.show(Recording)
        session.start(paused=True)
        for _ in range(steps):
            await press(page, "epoch")
        await press(page, "stop")
        return page.messages[-1]

    last = asyncio.run(visit())
    assert last["state"] == "ended"
    assert f"width:{width}" in last["heading"]


def test_a_search_that_fails_in_its_first_move_says_so():
    async def visit():
        session = session_of()
        session.feed.planner.env.step = lambda *_, **__: 1 / 0
        page = session.show(Recording)
        session.start(paused=True)
        return page.messages[-1]

    assert "The search failed. ZeroDivisionError" in asyncio.run(visit())["heading"]


def test_a_full_server_refuses_another_search_and_says_why(monkeypatch):
    async def visit():
        site = sv.Dashboard(Corridor, plots=[]).serve()
        session = session_of()
        session.may_start, page = site._check_room, session.show(Recording)
        monkeypatch.setattr(server, "MAX_SEARCHES", 0)
        await press(page, "start")
        site.stop()
        return session.driver, page.messages[-1]["offer"]["error"]

    assert asyncio.run(visit()) == (None, "0 searches are running already; try again later.")


def test_only_a_visitor_with_the_token_gets_a_search():
    async def visit():
        site, client = sv.Dashboard(Corridor, plots=[]).serve(), AsyncHTTPClient()
        bare, _, token = site.url.partition("?token=")
        try:
            for place in ("", "?token=", f"?token={token[:-1]}", "?token=%C3%A9", "autoload.js"):
                assert (await client.fetch(bare + place, raise_error=False)).code == 403
            # A socket can open a session by itself, with an id that it has made up.
            protocols = ["bokeh", generate_jwt_token(generate_session_id())]
            link = await websocket_connect(f"ws{bare[4:]}ws", subprotocols=protocols)
            assert await link.read_message() is None
            assert site._sessions == []
            assert (await client.fetch(site.url, headers={"Host": "localhost:1"})).code == 200
            assert len(site._sessions) == 1
        finally:
            site.stop()

    asyncio.run(visit())


def test_serving_leaves_interrupts_alone_and_names_a_port_that_is_taken():
    async def visit():
        before = signal.getsignal(signal.SIGINT)
        site = sv.Dashboard(Corridor).serve()
        assert signal.getsignal(signal.SIGINT) is before
        site.stop()
        site.stop()
        with socket.create_server(("127.0.0.1", 0)) as taken:
            port = taken.getsockname()[1]
            with pytest.raises(OSError, match=f"{port} .* port=0 takes a free one"):
                sv.Dashboard(Corridor).serve(port)

    asyncio.run(visit())
