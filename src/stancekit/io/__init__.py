"""Reading posts, writing results, and storing anything that must survive a crash."""
