"""The systems that own schedules, behind one interface."""
