"""The command line: each command parses, calls the library, and shows. Heavy imports wait until it runs."""
