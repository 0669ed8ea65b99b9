"""What people type and what the bot says, for any channel."""
