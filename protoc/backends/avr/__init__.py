"""Assembly for the AVR, and its costs."""
