"""`make bench`: the speed goals. docs/performance.md gives the method and the current figures."""
