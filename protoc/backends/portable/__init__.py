"""Plain C for any chip, and the tables that it reads."""
