"""Builds, flashes and simulates an AVR: PlatformIO, the bootloaders and simavr."""
