"""What runs outside the measured processes: proofs, rounds, turns and the watchdog."""
