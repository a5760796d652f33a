"""What a learner is given: observations, the state for critics, and rewards."""
