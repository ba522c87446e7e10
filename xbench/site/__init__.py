"""One machine: its hosts and trial processes, turns, clocks, the cold cache and the calls particular to Linux."""
