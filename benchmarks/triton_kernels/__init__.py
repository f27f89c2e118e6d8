"""Programs that launch Triton kernels, and what runs each kernel on both back ends."""
