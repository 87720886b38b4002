"""What every lesson is given, and what several of them use."""
