"""Labels from people: commands, sheets and Audacity files."""
