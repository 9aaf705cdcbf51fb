"""The strategies and the command that users fuzz with."""
