"""The Teams app manifest and its icons, as package data."""
