"""The losses that embeddings and prototypes are trained on."""
