"""The one training loop, its settings, and the negatives that several methods train on."""
