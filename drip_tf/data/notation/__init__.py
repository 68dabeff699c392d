"""How a file spells numbers, dates, booleans and categories: each can parse and format them."""
