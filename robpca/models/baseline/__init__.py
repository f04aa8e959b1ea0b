"""What a healthy period shows, for the monitor and the gate to hold new rows against."""
