"""The Streamlit pages and their worker processes: widgets and layout, and no mathematics."""
