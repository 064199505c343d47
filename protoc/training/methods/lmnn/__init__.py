"""Large-margin nearest neighbours (Weinberger and Saul, NIPS 2005 and ICML 2008)."""
