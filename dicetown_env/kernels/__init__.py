"""The compiled entry points. They check no bounds, so callers validate what they pass."""
