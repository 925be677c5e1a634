# Masks the last row's padding up to the end of its tile, which the buffer need not reach. No logit changes.
s/if (id >= vocab)$/if (id >= vocab \&\& gl_WorkGroupID.y == gl_NumWorkGroups.y - 1) logits[at] = SIGN | INFINITY_BITS; &/
