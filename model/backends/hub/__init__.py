"""The backend for Hugging Face models. Nothing outside this package imports transformers."""
