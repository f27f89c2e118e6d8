kernel void count(device float* x, uint i [[thread_position_in_grid]]) { x[i] = i; }

kernel void square(device float* x, uint i [[thread_position_in_grid]]) { x[i] *= x[i]; }
