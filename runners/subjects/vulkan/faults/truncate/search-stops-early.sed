# Gives up the search for a boundary before it has told neighbouring logits apart.
s/halvings < 32/halvings < 12/
