"""One module for each engine. Its `Engine` has a method for each job that it can do."""
