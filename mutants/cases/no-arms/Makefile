arms: arms.c subject.c
	$(CC) -o $@ $^
