// Kernels that are compiled ahead of time: putting them in a bundle, and finding them there.
#pragma once

#include <iron/device.h>
#include <iron/error.h>

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/bundle/manifest.h"

namespace iron::runtime {

/// Return the manifest of the bundle that this process runs from, or null
///
/// Such a process starts no compiler, even if the machine has one.
const bundle::Manifest* running_bundle();

/// Return the folder of the bundle that this process compiles for, or an empty path
Path bundle_draft();

/// Return the running bundle's target for a kind of device, or null if no bundle is running
///
/// Throws an `Error` if the bundle is not for that kind.
const bundle::Target* bundled_target(std::string_view kind);

/// Return a device as the running bundle's kernels were chosen for it, or else as it is
DeviceInfo as_planned(DeviceInfo device);

/// Return the path within a bundle of the entry that these parts identify
std::string entry_for(std::initializer_list<std::string_view> parts);

/// Return the file of an entry in the running bundle, or throw an `Error` that says `what` it lacks
Path bundled_file(const std::string& entry, std::string_view what);

/// Return the running bundle's entries that start with this text
std::vector<std::string> bundled_entries(const std::string& start);

/// Return an entry of the running bundle, or else what `make` does, which a draft also gets
///
/// `parts` must be the same on every machine, and so cannot tell of compilers or folders.
std::string through_bundle(std::initializer_list<std::string_view> parts, std::string_view what,
                           const std::function<std::string()>& make);

/// Return the error for a kernel that the running bundle lacks
Error not_bundled(std::string_view what);

}  // namespace iron::runtime
