"""What routines and their runs do to tasks and goals."""
