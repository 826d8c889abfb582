"""The one search, and the networks it runs. Imports nothing beyond torch and transformers."""
