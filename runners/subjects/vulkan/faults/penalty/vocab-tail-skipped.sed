# Covers whole tiles only.
s|if (id >= vocab)$|if (id >= vocab / TILE * TILE)|
