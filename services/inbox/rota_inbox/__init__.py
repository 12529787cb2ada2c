"""The inbox service: messages and their notifications."""
