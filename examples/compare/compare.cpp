// Compares three sorts, one of them broken. Given a file name, it saves a stream for `iron report`.
#include <iron/measure.h>

#include <algorithm>
#include <iostream>

namespace {

using namespace iron::measure;
using Numbers = std::vector<int>;

Numbers random_numbers(const GenerationContext& context) {
  Numbers numbers(context.dataset.scale);
  for (std::size_t i = 0; i < numbers.size(); ++i)
    numbers[i] = static_cast<int>(context.random(i) % 10);
  return numbers;
}

void insertion_sort(Numbers& numbers) {
  for (auto next = numbers.begin(); next != numbers.end(); ++next) {
    for (auto at = next; at != numbers.begin() && *(at - 1) > *at; --at) std::iter_swap(at - 1, at);
  }
}

void careless_sort(Numbers& numbers) {
  std::ranges::sort(numbers);
  numbers.erase(std::ranges::unique(numbers).begin(), numbers.end());
}

}  // namespace

int main(int argc, char** argv) try {
  // The sorts work in place, so each iteration needs its input back.
  const Protocol protocol = Protocol::preset("quick").set("setup", "iteration");
  const RunResult result =
      BenchSpec<Numbers, Numbers>("sort", random_numbers)
          .add("std::sort", [](Numbers& numbers) { std::ranges::sort(numbers); })
          .add("insertion", insertion_sort)
          .add("careless", careless_sort)
          .relation()
          .shrinker(shorter_sequences<Numbers>)
          .scales({16, 128, 1024})
          .protocol(protocol)
          .compile()
          .run({.sink = argc > 1 ? jsonl_file(argv[1]) : nullptr});

  for (const Standings& standings : result.scales) {
    for (const auto& found : standings.comparisons) {
      std::cout << found.candidate << " at " << found.subject.shape << ": "
                << to_string(found.verdict);
      if (found.speedup) std::cout << ", " << *found.speedup << " times as fast";
      std::cout << '\n';
    }
  }
  const auto& failure = result.counterexamples.back();
  std::cout << failure.implementation << " makes " << failure.actual << " of "
            << failure.minimal_input << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
