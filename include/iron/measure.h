// Paired measurement of any callables or commands. docs/reference/measurement.md is its manual.
#pragma once

#include <iron/error.h>
#include <iron/measure/bench.h>
#include <iron/measure/crossover.h>
#include <iron/measure/generator.h>
#include <iron/measure/implementation.h>
#include <iron/measure/loop.h>
#include <iron/measure/protocol.h>
#include <iron/measure/records.h>
#include <iron/measure/shrink.h>
#include <iron/measure/sink.h>
#include <iron/measure/stats.h>
#include <iron/measure/worker.h>
