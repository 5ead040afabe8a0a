"""What the end-to-end tests share. conftest.py turns most of it into fixtures."""
