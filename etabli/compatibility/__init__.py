"""What earlier releases called things, and how they stored them. Nothing else knows that."""
