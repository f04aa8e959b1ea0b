"""What each command prints, in a module of its name. `screen.py` lays it out."""
