"""The Streamlit pages: widgets and layout, and no mathematics."""
