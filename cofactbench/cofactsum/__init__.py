"""CoFactSum (Dong, Xie, Li and Shen 2023). Equation numbers are those of arXiv:2305.10736."""
