"""Keeps the studio to whoever was given its link.

Any web page, and any other user of the machine, can reach a loopback port. So every address starts
with a token that is made at launch. A cookie would not do, as it is sent to other local ports too.
"""

import secrets
from collections.abc import Iterable
from typing import Any

from flask import Flask, Response
from werkzeug.exceptions import Forbidden

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; form-action 'self'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def guard(app: Flask, token: str) -> None:
    inner = app.wsgi_app

    def admit(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        given, _, rest = environ["PATH_INFO"].removeprefix("/").partition("/")
        host = environ.get("HTTP_HOST", "")
        if (
            host.partition(":")[0] not in ("127.0.0.1", "localhost")  # DNS rebinding
            or environ.get("HTTP_ORIGIN", f"http://{host}") != f"http://{host}"
            or not secrets.compare_digest(given.encode(), token.encode())
        ):
            refusal = Forbidden("This link is not from the running studio. Start the studio again.")
            return refusal(environ, start_response)
        return inner(
            environ | {"SCRIPT_NAME": f"/{token}", "PATH_INFO": f"/{rest}"}, start_response
        )

    app.wsgi_app = admit  # type: ignore[method-assign]

    @app.after_request
    def harden(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response
