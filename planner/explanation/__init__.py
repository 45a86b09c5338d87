"""What drives each outcome, according to the planner's model and to the runs themselves."""
