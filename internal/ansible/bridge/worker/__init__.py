"""The process that runs Python plugins for reeve. boot.py is its entry."""
