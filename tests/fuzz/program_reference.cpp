// Evaluates a group one statement at a time, for the list of threads that reach it.
#include <algorithm>

#include "tests/fuzz/program.h"
#include "tests/fuzz/reference_arithmetic.h"

namespace iron::fuzz {
namespace {

using E = Expression::Kind;
using S = Statement::Kind;

struct Thread {
  Word in_grid;
  Word in_group;
  Word local_x;
  std::array<Word, variable_count> variables;
  std::array<Word, array_length> array = {};
  std::optional<S> jump = {};  // The one that it is in the middle of.
};

using Threads = std::vector<Thread*>;

class Group {
 public:
  Group(const Program& program, Word x, Word y, std::vector<Word>& out)
      : program_(&program), out_(&out), id_x_(x) {
    const Dim3 nominal = program.grid.group_size();
    const Dim3 total = program.grid.thread_count();
    size_x_ = static_cast<Word>(std::min(nominal.x, total.x - (x * nominal.x)));
    for (auto row = y * nominal.y; row < std::min(total.y, (y + 1) * nominal.y); ++row) {
      for (Word local_x = 0; local_x < size_x_; ++local_x) {
        const auto in_grid = static_cast<Word>((row * total.x) + (x * nominal.x) + local_x);
        threads_.push_back({in_grid,
                            static_cast<Word>(threads_.size()),
                            local_x,
                            {0, in_grid, program.input[in_grid], program.scalar}});
      }
    }
  }

  void run() {
    Threads all;
    for (Thread& thread : threads_) all.push_back(&thread);
    run(program_->statements, all);
  }

 private:
  Word value(const Expression& expression, const Thread& thread) const {
    const auto operand = [&](std::size_t k) { return value(expression.operands[k], thread); };
    switch (expression.kind) {
      case E::constant: return expression.number;
      case E::scalar: return program_->scalar;
      case E::variable: return thread.variables.at(expression.number);
      case E::thread: return thread.in_grid;
      case E::local_x: return thread.local_x;
      case E::group_x: return id_x_;
      case E::group_size_x: return size_x_;
      case E::lane: return thread.in_group % 32;
      case E::neighbour: return program_->input.at(thread.in_grid + expression.number);
      case E::lookup: return program_->input.at(operand(0) % program_->threads());
      case E::element: return thread.array.at(operand(0) % array_length);
      case E::choice: return operand(0) != 0 ? operand(1) : operand(2);
      default:
        return reference_operation(expression.operation, expression.dtype, operand(0), operand(1));
    }
  }

  void run(const Statements& statements, Threads active) {
    for (const Statement& statement : statements) {
      std::erase_if(active, [](const Thread* thread) { return thread->jump.has_value(); });
      if (statement.kind == S::branch) {
        std::array<Threads, 2> arms;
        for (Thread* thread : active)
          arms.at(value(statement.a, *thread) != 0 ? 0 : 1).push_back(thread);
        run(statement.body, arms[0]);
        run(statement.other, arms[1]);
      } else if (statement.kind >= S::count_up && statement.kind <= S::repeat) {
        run_loop(statement, active);
      } else if (statement.kind >= S::simd_sum) {
        run_collective(statement, active);
      } else {
        for (Thread* thread : active) run_alone(statement, *thread);
      }
    }
  }

  void run_alone(const Statement& statement, Thread& thread) {
    const Word word = value(statement.a, thread);
    switch (statement.kind) {
      case S::assign: thread.variables.at(statement.number) = word; break;
      case S::output:
        out_->at((statement.number * program_->threads()) + thread.in_grid) = word;
        break;
      case S::set_element: thread.array.at(value(statement.b, thread) % array_length) = word; break;
      default: thread.jump = statement.kind;
    }
  }

  void run_loop(const Statement& loop, Threads active) {
    std::vector<std::pair<std::int64_t, std::int64_t>> bounds(threads_.size());
    for (const Thread* thread : active)
      bounds[thread->in_group] = {value(loop.a, *thread), value(loop.b, *thread)};
    for (std::int64_t round = 0; !active.empty(); ++round) {
      std::erase_if(active, [&](Thread* thread) {
        if (loop.kind == S::repeat)
          return round >= std::int64_t{loop.step} || value(loop.a, *thread) == 0;
        const auto [begin, end] = bounds[thread->in_group];
        const bool rises = loop.kind == S::count_up;
        const std::int64_t counter = begin + ((rises ? round : -round) * loop.step);
        if (rises ? counter >= end : counter <= end) return true;
        thread->variables.at(loop.number) = static_cast<Word>(counter);
        return false;
      });
      run(loop.body, active);
      std::erase_if(active, [](Thread* thread) {
        const bool leaves = thread->jump == S::break_loop || thread->jump == S::return_thread;
        if (thread->jump != S::return_thread) thread->jump.reset();
        return leaves;
      });
    }
  }

  Word combined(S kind, const Thread& own, const Threads& active,
                const std::vector<Word>& words) const {
    if (kind == S::rotate) return words[(own.in_group + 1) % threads_.size()];
    Word result = kind == S::simd_max || kind == S::group_min ? words[own.in_group] : 0;
    for (const Thread* other : active) {
      const Word word = words[other->in_group];
      if (kind < S::group_sum && other->in_group / 32 != own.in_group / 32) continue;
      switch (kind) {
        case S::simd_max:
          result = static_cast<Word>(std::max(static_cast<int>(result), static_cast<int>(word)));
          break;
        case S::simd_prefix: result += other->in_group < own.in_group ? word : 0; break;
        case S::simd_ballot: result |= (word & 1) << (other->in_group % 32); break;
        case S::simd_last: result = word; break;
        case S::group_min: result = std::min(result, word); break;
        default: result += word;
      }
    }
    return result;
  }

  void run_collective(const Statement& statement, const Threads& active) {
    std::vector<Word> words(threads_.size());
    for (const Thread* thread : active) words[thread->in_group] = value(statement.a, *thread);
    for (Thread* thread : active)
      thread->variables.at(statement.number) = combined(statement.kind, *thread, active, words);
  }

  const Program* program_;
  std::vector<Word>* out_;
  Word id_x_;
  Word size_x_;
  std::vector<Thread> threads_;
};

}  // namespace

std::vector<Word> reference_output(const Program& program) {
  std::vector<Word> out(std::size_t{output_planes} * program.threads());
  for (Word y = 0; y < program.grid.group_count().y; ++y) {
    for (Word x = 0; x < program.grid.group_count().x; ++x) Group(program, x, y, out).run();
  }
  return out;
}

}  // namespace iron::fuzz
