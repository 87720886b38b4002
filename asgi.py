"""The app as `attention-lab` serves it: the pages of app.py, and one more route."""

import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import streamlit as st

from attention_lab.viz.shell import options, weights


@asynccontextmanager
async def _open_browser(app: st.App) -> AsyncIterator[None]:
    if not st.get_option("server.headless"):
        link = options.address(st.get_option("server.address"), st.get_option("server.port"))
        threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
    yield


app = st.App(Path(__file__).with_name("app.py"), routes=[weights.route()], lifespan=_open_browser)
