"""Our own PPO. It scores only legal actions, and learns from every seat that it plays."""
