"""Dense and sparse matrices, their factorisations, and the blocks of rows that hold them."""
