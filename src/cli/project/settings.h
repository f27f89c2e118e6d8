// What a project's manifest and folder settle in a request.
#pragma once

#include "cli/project/manifest.h"
#include "requests/request.h"

namespace iron::cli {

requests::ProjectSettings project_settings(const Manifest& manifest);

void take_settings(requests::Test& request, const Manifest& manifest);
void take_settings(requests::Bench& request, const Manifest& manifest);
void take_settings(requests::Tune& request, const Manifest& manifest);
void take_settings(requests::Build& request, const Manifest& manifest);
void take_settings(requests::Inspect& request, const Manifest& manifest);
void take_settings(requests::BundleProject& request, const Manifest& manifest);

}  // namespace iron::cli
