"""What methods are assembled from."""
