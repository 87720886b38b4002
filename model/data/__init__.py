"""Reads the tables that people bring: corpora of sentence pairs, and lists of sentences."""
