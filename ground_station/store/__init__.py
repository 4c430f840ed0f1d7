"""The ground's database, and what is kept in it."""
