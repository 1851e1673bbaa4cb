"""A flock with a perch: its birds land on spots of their own, and take off again."""
