"""Flower, on loopback unless it has a password. Every reach into its internals is here."""

import asyncio
import ipaddress
import logging
import os
import re
import signal
import socket
import sys
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import parse_qsl

from unseat.errors import InputError, UnseatError
from unseat.tasks.broker import Broker

log = logging.getLogger("unseat")

_SAVE_MILLISECONDS = 10_000
_SECONDS_TO_SAVE = 5
_THREADS = 6
_MENU = '<ul class="app-nav navbar-nav">'


class Site(Protocol):
    """What is served beside Flower's own pages. Both methods may block."""

    def page(self, study: str | None, query: Mapping[str, str]) -> tuple[int, str]: ...

    def metrics(self) -> bytes: ...


def check_exposure(address: str, basic_auth: str | None) -> None:
    if basic_auth is not None and not all(basic_auth.partition(":")):
        raise InputError("Flower's authentication must be USER:PASSWORD, with neither part empty.")
    if basic_auth is None and not _is_loopback(address):
        raise InputError(
            f"Flower can stop workers, so it listens on {address!r} only with a password. "
            "Set UNSEAT_FLOWER_AUTH=USER:PASSWORD, or leave out --address."
        )


def check_port(port: int, address: str = "127.0.0.1") -> None:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        socket.create_server((address, port), family=family).close()
    except OSError as error:
        raise UnseatError(
            f"Flower cannot listen on {address}:{port}: {os.strerror(error.errno or 0)}. "
            "Choose another --port."
        ) from None


def run_flower(
    broker_url: str, address: str, port: int, basic_auth: str | None, state: Path | None, site: Site
) -> None:
    """Serve until interrupted. With `state`, the task history survives a restart."""
    check_port(port, address)
    broker = Broker(broker_url, "")
    broker.check()
    broker.app.set_default()  # or Flower's pages would make an app from the CELERY_* variables
    if basic_auth is None:
        os.environ["FLOWER_UNAUTHENTICATED_API"] = "true"  # its own pages use the API

    from flower.app import Flower
    from flower.command import extract_settings
    from flower.options import options
    from flower.urls import settings

    options.address, options.port = address, port
    options.basic_auth = [basic_auth] if basic_auth else []
    options.tasks_columns = "name,state,args,result,received,runtime,worker,uuid"
    options.purge_offline_workers = 3600
    options.url_prefix = url_prefix().lstrip("/") or None
    if state is not None:
        try:
            state.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot keep Flower's history in {state}: {error.strerror}."
            ) from None
        options.persistent, options.db = True, str(state)
        options.state_save_interval = _SAVE_MILLISECONDS
    extract_settings()
    menu = _loader_with_studies(settings["template_path"])
    flower = Flower(capp=broker.app, options=options, template_loader=menu, **settings)
    flower.add_handlers(".*", _handlers(site))
    port = flower.start_http_server()
    log.info("Flower is at http://%s:%s%s", address, port, url_prefix())
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        flower.start()
    finally:
        flower.stop()


def url_prefix() -> str:
    """The one FLOWER_* variable that applies: the others may be meant for a user's own Flower."""
    prefix = os.environ.get("FLOWER_URL_PREFIX", "").strip("/")
    if not re.fullmatch(r"[\w./~-]*", prefix, re.ASCII):
        raise InputError(f"FLOWER_URL_PREFIX is {prefix!r}. Set it to a path, such as /unseat.")
    return prefix and f"/{prefix}"


def stop_at_end_of_input() -> None:
    """Ties this process to the one that holds its standard input, even if that one is killed."""

    def watch() -> None:
        while os.read(0, 1024):
            pass
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        time.sleep(_SECONDS_TO_SAVE)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


def _handlers(site: Site) -> list[tuple[Any, ...]]:
    from flower.views import BaseHandler
    from flower.views.monitor import Healthcheck, Metrics
    from tornado.web import RedirectHandler, authenticated

    # Threads of their own, so that a store which is slow holds up none of Flower's pages.
    threads = ThreadPoolExecutor(_THREADS)

    class Studies(BaseHandler):  # type: ignore[misc]
        def set_default_headers(self) -> None:
            # Without a password Flower lets any website read its answers. These hold users' data.
            self.set_header("X-Content-Type-Options", "nosniff")
            self.set_header("Cache-Control", "private, no-cache")

        @authenticated
        async def get(self, name: str | None) -> None:
            query = dict(parse_qsl(self.request.query))
            status, page = await asyncio.wrap_future(threads.submit(site.page, name, query))
            self.set_status(status)
            self.write(page)

    class AllMetrics(Metrics):  # type: ignore[misc]
        async def get(self) -> None:
            await super().get()
            self.write(await asyncio.wrap_future(threads.submit(site.metrics)))

    prefix = re.escape(url_prefix())
    return [
        (rf"{prefix}/studies(?:/(.*))?", Studies),
        (rf"{prefix}/metrics", AllMetrics),
        ("/healthcheck", Healthcheck),  # a container's check knows no prefix
        *(
            [(f"(?:{prefix}|/)", RedirectHandler, {"url": f"{url_prefix()}/", "permanent": False})]
            if prefix
            else []
        ),
    ]


def _loader_with_studies(folder: str) -> Any:
    """Flower's templates, with a link to the studies first in the menu."""
    from tornado.template import Loader, Template

    link = (
        f'<li class="nav-item"><a class="nav-link" href="{url_prefix()}/studies">Studies</a></li>'
    )

    class WithStudies(Loader):
        def _create_template(self, name: str) -> Template:
            source = Path(folder, name).read_text(encoding="utf-8")
            return Template(source.replace(_MENU, _MENU + link), name=name, loader=self)

    return WithStudies(folder)


def _is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return address == "localhost"
