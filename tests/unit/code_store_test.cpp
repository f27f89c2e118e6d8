#include <gtest/gtest.h>

#include "runtime/bundle/manifest.h"
#include "runtime/store/stores.h"
#include "tests/support/expect.h"

namespace iron::testing {
namespace {

TEST(CodeStore, ABundleGivesWhatWasRecordedAndNeverCompiles) {
  const TemporaryDirectory folder;
  int compiles = 0;
  const auto compile = [&](const device::KernelCache& /*cache*/) {
    ++compiles;
    return device::Code{"machine code"};
  };
  const auto recording = device::recording_store("", folder.path());
  EXPECT_FALSE(recording->is_precompiled());
  EXPECT_EQ(recording->get({"cpu", "source"}, "the kernel a", compile).bytes, "machine code");

  bundle::Manifest manifest{.filter = "norm", .dtypes = {"f16"}, .targets = {{"cpu"}}};
  for (const Path& file : std::filesystem::directory_iterator(folder.path() / bundle::kernels_path))
    manifest.files[file.lexically_relative(folder.path())] = bundle::contents_of(read_file(file));
  bundle::write_manifest(folder.path(), manifest);

  const auto store = device::bundle_store(folder.path());
  EXPECT_EQ(store->get({"cpu", "source"}, "the kernel a", compile).bytes, "machine code");
  EXPECT_TRUE(fails(Error::Kind::system,
                    [&] { store->get({"cpu", "edited"}, "the kernel b", compile); },
                    {"does not have the kernel b"}));
  EXPECT_EQ(compiles, 1);
  EXPECT_NE(store->target_for("cpu"), nullptr);
  EXPECT_EQ(store->target_for("cuda"), nullptr);
  EXPECT_TRUE(store->serves("rms_norm", f16));
  EXPECT_FALSE(store->serves("rms_norm", f32));
  EXPECT_FALSE(store->serves("softmax", f16));
}

}  // namespace
}  // namespace iron::testing
