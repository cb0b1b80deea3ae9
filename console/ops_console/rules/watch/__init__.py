"""The watch itself: its policy, its nights, and the times when it was not watching."""
