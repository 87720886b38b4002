"""All of Streamlit: navigation, the URL, widgets, the lecture, and the runner behind them."""
