"""Tables as people save them: find the layout once, then read in chunks."""
