"""What an implementation is asked: settings, rewards, and the golden traces."""
