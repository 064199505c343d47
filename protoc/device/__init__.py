"""Everything that touches a chip, real or simulated: building, flashing, measuring, verifying."""
