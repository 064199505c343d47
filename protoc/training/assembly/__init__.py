"""What a method is, and the two frames that most methods put their parts into."""
