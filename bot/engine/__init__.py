"""The single writer: an event comes in, the core decides, and one commit stores the result."""
