#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <string>

namespace wattlap {

/// A file that lasts as long as this does.
struct ScratchFile {
  explicit ScratchFile(const std::string& content) { std::ofstream(path, std::ios::binary) << content; }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() { std::remove(path.c_str()); }

  const std::string path = testing::TempDir() + "wattlap-test-" + std::to_string(getpid());
};

}  // namespace wattlap
