#!/usr/bin/env python3
"""Prints each word of the input with a count of 1."""
import sys

for line in sys.stdin.buffer:
    words = line.split()
    if words:
        sys.stdout.buffer.write(b"\t1\n".join(words) + b"\t1\n")
