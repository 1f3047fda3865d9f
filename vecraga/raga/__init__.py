"""From melody to raga vectors."""
