"""The one long-lived process on each host. It does for agents what they are too brief, or dead, to do."""
