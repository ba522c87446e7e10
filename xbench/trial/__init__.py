"""What runs inside the measured processes. It loads nothing heavier than NumPy: the backend would be charged."""
