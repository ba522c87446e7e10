"""A run on the sites that it is handed: its cases, their proofs and rounds, the journal, and resuming."""
