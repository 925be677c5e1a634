arms: arms.cc my\ sources/the\ subject.cc
	$(CXX) -o $@ arms.cc "my sources/the subject.cc"
