"""Keeps the studio to the one browser tab that was launched with it.

Any web page, and any other user of the machine, can reach a loopback port. So every call needs
the launch token. It travels in a header, because a cookie would be sent to other local ports too.
"""

import secrets

from flask import Flask, Response, abort, request

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; form-action 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def guard(app: Flask, token: str) -> None:
    @app.before_request
    def admit() -> None:
        port = request.environ["SERVER_PORT"]
        host = request.headers.get("Host")
        if host not in (f"127.0.0.1:{port}", f"localhost:{port}"):  # DNS rebinding
            abort(403, "Use the address that `facelatch studio` printed.")
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            abort(403, "Another site may not use the studio.")
        given = request.headers.get("Authorization", "").encode()
        is_page = request.endpoint in ("page", "static")
        if not is_page and not secrets.compare_digest(given, f"Bearer {token}".encode()):
            abort(403, "This link is not from the running studio. Start the studio again.")

    @app.after_request
    def harden(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response
