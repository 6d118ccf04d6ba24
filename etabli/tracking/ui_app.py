"""MLflow's interface as `etabli ui` serves it, with room for the first charts on a small screen.

On a first visit MLflow opens its assistant, and it always lays charts out in three columns. At
1,280 pixels, that leaves each chart 118. Neither can be changed by a link or by what is logged. If
MLflow renames the key or the element below, its page simply looks as it does without them.
"""

from collections.abc import Awaitable, Callable
from typing import Any

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

ADDITION = b"""
<script>localStorage.setItem("mlflow.assistant.fab.autoOpenedOnFirstLoad_v1", "true")</script>
<style>
  [data-testid="draggable-chart-cards-grid"]:not(:has(> :nth-child(3))) {
    grid-template-columns: 1fr 1fr !important;
  }
</style>
"""


def create_app() -> Any:
    """Return MLflow's own application, which adds `ADDITION` to its one page."""
    from mlflow.server.fastapi_app import app

    @app.middleware("http")
    async def add_to_page(
        request: Request, respond: Callable[[Request], Awaitable[Any]]
    ) -> Response:
        """Return MLflow's response, with the addition if it is the page."""
        response = await respond(request)
        if request.url.path != "/" or response.status_code != 200:
            return response
        page = b"".join([part async for part in response.body_iterator])
        headers = {key: value for key, value in response.headers.items() if key != "content-length"}
        return HTMLResponse(page.replace(b"<head>", b"<head>" + ADDITION, 1), headers=headers)

    return app
