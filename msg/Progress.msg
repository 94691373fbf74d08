# How far a long job has come. It goes through several stages, and each counts from one.
string stage
uint64 done
uint64 total  # 0: not known
