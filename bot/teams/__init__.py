"""The only part that knows Microsoft Teams."""
