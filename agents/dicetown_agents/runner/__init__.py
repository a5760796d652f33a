"""The one loop that seats agents at a Batch. It takes agents, not their names."""
