"""HTTP routes for agents and for the admin's commands."""
