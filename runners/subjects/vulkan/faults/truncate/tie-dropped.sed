# Keeps only what lies above the boundary, and the best token.
s/rank_of(bits) >= lowest;/rank_of(bits) >= min(lowest + 1, best_rank);/
