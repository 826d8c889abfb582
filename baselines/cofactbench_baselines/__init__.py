"""The systems that CoFactSum is compared with, one module each, on the public API."""
