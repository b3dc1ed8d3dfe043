"""A run's results, their wording, and report.html."""
