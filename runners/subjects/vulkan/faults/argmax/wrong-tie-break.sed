# Leaves a tie to whichever entry the reduction met first, which is often the lowest id but not always.
s/ || (a.rank == b.rank && a.id < b.id)//
