arms: arms.cc subject.cc
	$(CXX) -o $@ $^
