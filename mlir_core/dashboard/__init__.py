"""The Streamlit pages: widgets and layout, and no mathematics."""

import gc

gc.freeze()  # so that collecting garbage does not pause a page to look through the libraries
