"""Tables of runs: earlier results coming in, and histories going out."""
