"""The float model. This file imports nothing, so that its parts can be loaded one by one."""
