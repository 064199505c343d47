"""What a model is asked to answer, with one module for each kind of answer."""
