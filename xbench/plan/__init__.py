"""From what the user asked for, and the pipelines on offer, to cases and entries."""
