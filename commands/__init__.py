"""One file for each command: its arguments, and the calls that carry it out.

A command imports torch only when it runs, which keeps `--help` and the app's start quick.
"""
