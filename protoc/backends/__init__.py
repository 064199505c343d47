"""Each back end emits a Program as source files, and says what that costs."""
