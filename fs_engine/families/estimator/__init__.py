"""Any scikit-learn regressor, searched by the generic loop."""
