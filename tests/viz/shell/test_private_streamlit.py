"""These fail if Streamlit changes what the app takes from its private interfaces and its page."""

import gc
import re
from pathlib import Path

import pytest
import streamlit
from streamlit.runtime import Runtime
from streamlit.testing.v1 import AppTest

from attention_lab.viz import texts
from attention_lab.viz.figures.payload import WEB


def run(script):
    app = AppTest.from_function(script, default_timeout=60).run()
    assert not app.exception
    return app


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


def test_a_component_that_was_never_clicked_still_hears_a_click_that_overtakes_a_run():
    def script():
        import streamlit as st

        from attention_lab.viz.shell import private_streamlit as private

        st.components.v2.component("x", html="<p></p>")(key="x", on_click_change=lambda: None)
        known = private._context().session_state._state._new_widget_state.widget_metadata
        st.session_state["before"] = set(known)
        private.free_old_widgets()
        st.session_state["after"] = set(known)

    state = run(script).session_state
    assert len(state["before"]) == 2 and state["after"] == state["before"]


def test_a_newer_click_cannot_stop_a_callback():
    def script():
        import streamlit as st

        from attention_lab.viz.shell import private_streamlit as private

        chances = st.session_state["chances"] = []
        vars(private._context().session_state)["_yield_callback"] = lambda: chances.append("stop")
        with private.uninterrupted():
            st.session_state["a"] = 1
        chances.append("ended")
        st.session_state["b"] = 2

    assert run(script).session_state["chances"][:2] == ["ended", "stop"]


def test_a_run_knows_how_it_was_asked_for():
    def script():
        import streamlit as st

        from attention_lab.viz.shell import private_streamlit as private

        st.session_state["seen"] = private.went_through_history(), private.browser_has_widgets()
        st.text(private.session_id())
        st.toggle("any")

    app = run(script)
    assert app.session_state["seen"] == (False, False) and app.text[0].value
    assert app.toggle[0].set_value(True).run().session_state["seen"] == (False, True)
    assert callable(Runtime.is_active_session)


def test_an_upload_can_be_freed():
    def script():
        import streamlit as st
        from streamlit.runtime.uploaded_file_manager import UploadedFileRec

        from attention_lab.viz.shell import private_streamlit as private

        files, session = private._context().uploaded_file_mgr, private.session_id()
        for name in "kept", "freed":
            files.add_file(session, UploadedFileRec(name, name, "text/plain", b"a"))
        private.free_upload("freed")
        st.session_state["left"] = [f.name for f in files.get_files(session, ["kept", "freed"])]

    assert run(script).session_state["left"] == ["kept"]


def test_no_other_module_reaches_into_streamlit():
    private = re.compile(r"streamlit(\.| import .*)(runtime|config)\b|get_script_run_ctx")
    sources = WEB.parent.rglob("*.py")
    users = [path.name for path in sources if private.search(path.read_text("utf-8"))]
    assert users == ["private_streamlit.py"]


@pytest.fixture(scope="module")
def front_end():
    scripts = (Path(streamlit.__file__).parent / "static" / "static" / "js").glob("*.js")
    return b"".join(path.read_bytes() for path in scripts)


def test_streamlits_page_has_every_name_that_our_scripts_and_styles_use(front_end):
    ours = "".join(path.read_text("utf-8") for path in (WEB / "shell").iterdir())
    names = set(re.findall(r"\bst[A-Z][A-Za-z]+|data-test-[a-z-]+", ours))
    assert len(names) > 20
    assert [name for name in sorted(names) if name.encode() not in front_end] == []


def test_streamlit_still_says_what_we_translate(front_end):
    sayings = [key.removesuffix("…").strip() for key in texts.table("en", "streamlit")]
    assert [each for each in sayings if each.encode() not in front_end] == []
