"""The project's own study: its file, its exports, and the command that turns them into the manual's results."""
