"""Attention Lab. Start it with `attention-lab`, or with `streamlit run app.py`."""

import streamlit as st

from attention_lab.viz.shell import frame

st.set_page_config(
    page_title="Attention Lab", page_icon=frame.ICON, layout="wide", initial_sidebar_state=220
)
frame.navigate()
