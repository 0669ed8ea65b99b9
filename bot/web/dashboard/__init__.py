"""The read-only pages, the CSV export and the calendar feed."""
