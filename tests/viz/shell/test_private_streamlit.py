"""A long visit must not pile up the widgets of the pages that it has left."""

import gc

from streamlit.testing.v1 import AppTest


def page():
    import weakref

    import numpy as np
    import streamlit as st

    from attention_lab.viz.shell import private_streamlit

    private_streamlit.free_old_widgets()
    made, held = st.session_state.setdefault("made", []), np.zeros(1)
    made.append(weakref.ref(held))
    st.button("new each time", key=f"button-{len(made)}", on_click=len, args=(held,))
    st.toggle("stays", key="stays", on_change=lambda: st.session_state.update(heard=True))


def test_widgets_that_have_gone_are_freed_and_one_that_stays_keeps_its_value_and_callback():
    app = AppTest.from_function(page, default_timeout=60)
    for _ in range(10):
        app.run()
    app.toggle("stays").set_value(True)
    for _ in range(10):
        app.run()
    gc.collect()
    assert app.session_state["heard"] and app.toggle("stays").value
    assert [held() is not None for held in app.session_state["made"]] == [False] * 16 + [True] * 4
