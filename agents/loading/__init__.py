"""Agents from other people's files: Python classes, torch modules and SB3 models."""
