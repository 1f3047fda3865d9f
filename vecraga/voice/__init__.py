"""From sound to the vocal timeline and voice vectors."""
