"""From logs to answers: which run is best, which died, and what the curves look like."""
