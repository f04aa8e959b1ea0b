"""What went wrong with a sensor, and when: arrays in, events out."""
