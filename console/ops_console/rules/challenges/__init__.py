"""Agents checking one another: challenges, claims that disagree, and cold reviews."""
