"""A longer search with Optuna."""
