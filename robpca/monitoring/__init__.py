"""New rows against a baseline: alarms with honest limits, episodes, and whom to blame."""
