"""Start the dashboard with: streamlit run app.py"""

from mlir_core.dashboard.main import main

main()
