enum { BINS = 16 };
