"""The steps that metrics share. Each takes many inputs at once, and those that run a model keep their results in the
store. Importing a stage loads no torch, transformers, spaCy or NLTK."""
