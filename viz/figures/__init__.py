"""Arrays and labels in, a figure out. Nothing here knows a model or Streamlit."""
