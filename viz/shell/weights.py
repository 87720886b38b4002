"""A long text has too many weights to send them all, so the browser fetches the head that it opens.

Such a request takes a fraction of the time of a Streamlit rerun. Under a plain `streamlit run
app.py` there is no route, and the head arrives with the rerun that records the choice.
"""

from weakref import WeakValueDictionary

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from attention_lab.viz.figures.explorer import Explorer

_PATH = "api/weights"
_offered: WeakValueDictionary[str, Explorer] = WeakValueDictionary()  # by their random ids
_served = False


def route() -> Route:
    global _served
    _served = True
    return Route(f"/{_PATH}/{{id}}/{{layer:int}}/{{head:int}}", _one_head)


def offer(view: Explorer) -> str | None:
    """Where its heads can be fetched, for as long as a page or the cache holds it."""
    _offered[view.id] = view
    return f"{_PATH}/{view.id}" if _served else None


async def _one_head(request: Request) -> Response:
    asked = request.path_params
    try:
        cells = _offered[asked["id"]].cells(asked["layer"], asked["head"])
    except (KeyError, IndexError, OverflowError):
        return Response(status_code=404)
    # Compressing it would take longer than sending it.
    return Response(cells, 200, {"Content-Encoding": "identity"}, "application/octet-stream")
