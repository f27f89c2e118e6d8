#pragma once

#include <boost/version.hpp>
#include <cstdint>
#include <iterator>
#include <type_traits>

// GCC 12 cannot see that a list which is inline is also short.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wstringop-overread"
#endif
#include <boost/container/small_vector.hpp>
#pragma GCC diagnostic pop

namespace iron::ir {

/// An index into `Function::values`
using ValueId = std::uint32_t;

/// A short list lies inside its op, so that a pass reads memory in order, however long the kernel.
/// Unlike a `std::vector`'s, its elements move when it does.
using Values = boost::container::small_vector<ValueId, 4>;

}  // namespace iron::ir

// Before 1.77, Boost does not say that these iterators are contiguous, which `std::span` asks.
#if BOOST_VERSION < 107700
template <bool IsConst>
// NOLINTNEXTLINE(bugprone-std-namespace-modification): it is allowed, for a type outside `std`.
struct std::iterator_traits<boost::container::vec_iterator<iron::ir::ValueId*, IsConst>>
    : iterator_traits<conditional_t<IsConst, const iron::ir::ValueId*, iron::ir::ValueId*>> {};
#endif
