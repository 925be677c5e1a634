# Gives every verify row the round's starting counts.
s/i < row.prefix_end;/i < row.prefix_begin;/
