// Iron's standard library of kernels. Link `iron::kernels`.
//
// Every operation takes a queue, its inputs, its outputs and then any options. It checks them,
// throws an `Error` that starts with its name if they do not suit it, and else queues its work.
#pragma once

#include <iron/kernels/activation.h>
#include <iron/kernels/attention.h>
#include <iron/kernels/binary.h>
#include <iron/kernels/conv.h>
#include <iron/kernels/cross_entropy.h>
#include <iron/kernels/experts.h>
#include <iron/kernels/gemv.h>
#include <iron/kernels/index.h>
#include <iron/kernels/linear.h>
#include <iron/kernels/matmul.h>
#include <iron/kernels/norm.h>
#include <iron/kernels/paged_attention.h>
#include <iron/kernels/quant.h>
#include <iron/kernels/queue.h>
#include <iron/kernels/reduce.h>
#include <iron/kernels/rope.h>
#include <iron/kernels/sample.h>
#include <iron/kernels/scan.h>
#include <iron/kernels/softmax.h>
#include <iron/kernels/sort.h>
#include <iron/kernels/tensor_view.h>
#include <iron/kernels/transpose.h>
#include <iron/kernels/unary.h>
