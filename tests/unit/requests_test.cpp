#include <gtest/gtest.h>

#include <utility>

#include "requests/encoding.h"
#include "tests/support/expect.h"

namespace iron::requests {
namespace {

using testing::is_refused;

template <class Type>
Type sent_and_received(const Type& request) {
  return std::get<Type>(decode(encode(request)));
}

TEST(Requests, EachTypeHasARoleOfItsOwn) {
  []<std::size_t... Index>(std::index_sequence<Index...>) {
    for (const Request& request : {Request(std::in_place_index<Index>)...})
      EXPECT_EQ(decode(encode(request)).index(), request.index()) << role_of(request);
  }(std::make_index_sequence<std::variant_size_v<Request>>());
}

TEST(Requests, AWorkerGetsItsSupervisorsRequestAndItsShare) {
  BenchWorker sent{{}, {"cuda:1", 3, {5, 7}, true}};
  sent.command.jobs.selection.filter = "--file";
  sent.command.jobs.project.default_tol = 0.5;
  sent.command.against.emplace().project.default_tol = 0.25;
  EXPECT_EQ(encode(sent).arguments,
            (std::vector<std::string>{"bench-worker", "--filter", "--file"}));

  const auto [command, assignment] = sent_and_received(sent);
  EXPECT_EQ(command.jobs.selection.filter, "--file");
  EXPECT_EQ(command.jobs.project.default_tol, 0.5);
  EXPECT_EQ(command.against.value_or(OtherCheckout()).project.default_tol, 0.25);
  EXPECT_EQ(assignment.device, "cuda:1");
  EXPECT_EQ(assignment.finished, sent.assignment.finished);
  EXPECT_FALSE(sent_and_received(BenchWorker()).command.against);
}

TEST(Requests, APathNeedNotBeUnicode) {
  for (const char* name : {"/café", "/caf\xe9"}) {
    EXPECT_EQ(sent_and_received(ListDevices{name}).bundle, name);
    EXPECT_EQ(sent_and_received(Check{{name, "b"}, {}}).files,
              (std::vector<std::string>{name, "b"}));
  }
}

TEST(Requests, ARunnerThatIsStartedByHandHasTheDefaults) {
  const auto test = std::get<requests::Test>(decode({{"test", "--filter", "exp"}, ""}));
  EXPECT_EQ(test.jobs.selection.filter, "exp");
  EXPECT_EQ(test.cases, default_cases);
}

TEST(Requests, WhatIsNotOneIsRefused) {
  using Words = std::vector<std::string>;
  for (const Words& words :
       {Words{}, Words{"tset"}, Words{"test", "--filter"}, Words{"test", "-f", "x"}})
    EXPECT_TRUE(is_refused([&] { decode({words, ""}); }, {"usage: __iron_runner"}));
  EXPECT_TRUE(is_refused([] { decode({{"test"}, "[1"}); }, {"IRON_REQUEST is not a JSON object"}));
  EXPECT_TRUE(is_refused([] { decode({{"test"}, R"({"seed":"x"})"}); }, {"the wrong type"}));
}

}  // namespace
}  // namespace iron::requests
