"""The Streamlit pages, one file each. Private: only their URLs are a public interface."""
