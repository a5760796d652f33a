"""Our PPO and Stable-Baselines3's, and the league that both play against."""
