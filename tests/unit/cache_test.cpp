#include "runtime/cache.h"

#include <gtest/gtest.h>

#include "support/hash.h"

namespace iron::device {
namespace {

namespace fs = std::filesystem;

std::string key(int number) { return digest({std::to_string(number)}) + ".test"; }

void age(const Path& file, int minutes) {
  fs::last_write_time(file, fs::file_time_type::clock::now() - std::chrono::minutes(minutes));
}

TEST(Cache, StaysWithinItsLimitAndKeepsWhatIsUsed) {
  const TemporaryDirectory folder;
  const std::string contents(1000, 'x');
  const KernelCache cache(folder.path(), 50'000);
  for (int i = 0; i < 500; ++i) {
    ASSERT_TRUE(cache.store(key(i), contents));
    age(cache.path_of(key(i)), 1000 - i);
    ASSERT_EQ(cache.find(key(0)), contents) << "after " << i;
  }
  std::uint64_t bytes = 0;
  for (const auto& file : fs::directory_iterator(folder.path())) bytes += file.file_size();
  EXPECT_LE(bytes, 50'000U);
  EXPECT_EQ(cache.find(key(499)), contents);
  EXPECT_EQ(cache.find(key(1)), std::nullopt);
}

TEST(Cache, TrimmingSparesOtherFilesAndEntriesThatARunMayBeLoading) {
  const TemporaryDirectory folder;
  for (const std::string& name : {key(1), std::string("notes.txt"), std::string(32, 'a')}) {
    write_file(folder.path() / name, "text");
    age(folder.path() / name, 2);
  }
  write_file(folder.path() / key(2), "text");
  trim_cache(folder.path(), 0);
  EXPECT_FALSE(fs::exists(folder.path() / key(1)));
  EXPECT_EQ(empty_cache(folder.path()), 4U);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 2);
}

TEST(Cache, AnEntryThatIsCutChangedOrMisplacedIsAMiss) {
  const TemporaryDirectory folder;
  const KernelCache cache(folder.path());
  ASSERT_TRUE(cache.store(key(1), "compiled code"));
  const std::string whole = read_file(cache.path_of(key(1)));
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string changed = whole;
    changed[at] ^= 1;
    for (const std::string& damaged : {changed, whole.substr(0, at)}) {
      write_file(cache.path_of(key(1)), damaged);
      ASSERT_EQ(cache.find(key(1)), std::nullopt) << "at " << at;
    }
  }
  write_file(cache.path_of(key(2)), whole);
  EXPECT_EQ(cache.find(key(2)), std::nullopt);
}

}  // namespace
}  // namespace iron::device
