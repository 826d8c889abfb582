"""The built-in metrics, one module each, over shared stages."""
