arms: arms.c
	$(CC) -o $@ $^
