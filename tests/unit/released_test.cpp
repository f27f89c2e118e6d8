// Formats that no command opens by themselves. tests/cli/test_released.py has the rest.
#include <gtest/gtest.h>

#include "runtime/bundle/manifest.h"

namespace iron::bundle {
namespace {

TEST(Released, TheManifestOfABundleOfVersion1OpensWhole) {
  const Manifest manifest = read_manifest("tests/released/1.0");
  EXPECT_TRUE(manifest.is_complete);
  EXPECT_EQ(manifest.project, "released");
  EXPECT_EQ(manifest.filter, "metal");
  ASSERT_EQ(manifest.devices(), std::vector<std::string>({"cpu", "cuda"}));
  EXPECT_EQ(manifest.find("cpu")->features.size(), 29U);
  EXPECT_EQ(manifest.find("cuda")->capability, 90);
  EXPECT_EQ(manifest.find("cuda")->driver, 13000);
  EXPECT_EQ(manifest.files.size(), 16U);
  EXPECT_EQ(manifest.files.at("project/metal/twice.metal"),
            contents_of(read_file("tests/released/1.0/project/metal/twice.metal")));
}

}  // namespace
}  // namespace iron::bundle
