"""Run folders, and the loop that saves and shows any learner."""
