"""A report or the planner's advice as words, rounded tables, figures and files."""
