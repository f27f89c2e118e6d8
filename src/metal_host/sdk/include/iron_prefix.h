// Read before each file that xcrun compiles. On a Mac almost any header of C++ brings these, so
// programs that are only built there often forget them.
#ifdef __cplusplus
#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#if __cplusplus >= 201703L
#include <optional>
#endif
#include <stdexcept>
#endif
