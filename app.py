"""Attention Lab. Start it with `streamlit run app.py`; options go after `--`."""

import runpy
from pathlib import Path

import streamlit as st

runpy.run_path(str(Path(__file__).with_name("this_package.py")))

from attention_lab.viz.shell import frame, server  # noqa: E402


def page() -> None:
    """Runs for every click of every visitor."""
    frame.navigate()


app = st.App(page, middleware=server.MIDDLEWARE, lifespan=server.lifespan)
