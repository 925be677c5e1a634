# Gives all slots of a batch the same uniform. Each slot by itself still follows its distribution.
s/scrambled(seed + slot)/scrambled(seed)/
