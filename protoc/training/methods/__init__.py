"""The methods, with a module or a folder for each."""
