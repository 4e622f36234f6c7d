"""Letting in only the visitors who have the server's token, as Jupyter does."""

import secrets
from collections.abc import Callable
from typing import Any

from bokeh.server.auth_provider import AuthProvider
from tornado.web import HTTPError, RequestHandler
from tornado.websocket import WebSocketHandler


class TokenGate(AuthProvider):  # type: ignore[misc]
    """Gives a page only for the token, and a socket only to a session that such a page has.

    So the host and the port that a visitor sees do not matter, and a forwarded port works.
    """

    login_url = "/"  # Bokeh demands one, but nobody is sent there.

    def __init__(self) -> None:
        self.token = secrets.token_hex(24)
        super().__init__()

    @property
    def get_user(self) -> Callable[[RequestHandler], str]:
        """What Bokeh asks for the user of each request."""
        return self._admit

    def server_options(self) -> dict[str, Any]:
        """Return the options that put a server behind this gate."""
        return {
            "auth_provider": self,
            "sign_sessions": True,
            "secret_key": secrets.token_bytes(32),
            "websocket_origin": ["*"],
        }

    def _admit(self, handler: RequestHandler) -> str:
        # Bokeh itself checks the signature of a socket's session.
        if not isinstance(handler, WebSocketHandler):
            given = handler.get_query_argument("token", "")
            if not secrets.compare_digest(given.encode(), self.token.encode()):
                raise HTTPError(403, reason="Open the address that serve printed, with its token")
        return "visitor"
