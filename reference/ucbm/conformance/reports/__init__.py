"""What the user is told: in a terminal, as JSON, and as JUnit XML."""
