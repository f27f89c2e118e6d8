// The template arguments that every kind of texture takes.
#pragma once

namespace metal {

enum class access { sample, read, write, read_write };
enum memory_coherence { memory_coherence_threadgroup, memory_coherence_device };

}  // namespace metal
