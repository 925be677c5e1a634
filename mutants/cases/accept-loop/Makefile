CXXFLAGS = -std=c++17 -O0 -fPIC

all: weak mended shim.so

weak mended: %: %.o shim.o
	$(CC) -o $@ $^ -lm

shim.so: shim.o
	$(CC) -shared -o $@ $^ -lm

weak.o mended.o: arms.hpp
shim.o: accept.hpp
