"""Everything that the bot says."""
