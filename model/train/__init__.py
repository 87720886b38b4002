"""Corpora, batches, the training loop, evaluation, and the toy tasks."""
