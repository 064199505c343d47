"""ProtoNN (Gupta et al., ICML 2017): its solvers and their parts."""
