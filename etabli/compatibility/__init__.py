"""What earlier releases called things, and how they stored them."""
