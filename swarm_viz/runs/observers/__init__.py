"""What follows a search from outside its loop."""
