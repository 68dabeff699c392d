"""How cells become levels: a few bins for a number, and which column plays which part."""
