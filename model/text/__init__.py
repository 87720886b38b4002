"""From text to token ids and back: cleaning, the vocabulary, and labels for tokens."""
