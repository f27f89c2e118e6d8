#error "Iron does not support Metal 4 tensors"
