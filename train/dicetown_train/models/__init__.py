"""The networks that ship, behind the interface that users' own also meet."""
