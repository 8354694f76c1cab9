#include "cli/logind.hpp"

#include <gtest/gtest.h>

#include <fstream>

#include "support/scratch_dir.hpp"

namespace warren::test {
namespace {

TEST(Logind, TheLastSettingThatCountsDecides) {
  const ScratchDir root;
  const auto after = [&](const std::filesystem::path& file, const char* text) {
    std::filesystem::create_directories(root.path() / file.parent_path());
    std::ofstream(root.path() / file) << text;
    return cli::logind_removes_ipc(root.path());
  };
  EXPECT_FALSE(after("etc/systemd/logind.conf", "[Login]\n#RemoveIPC=no\n")) << "without systemd";
  EXPECT_TRUE(after("run/systemd/system/any.service", ""));
  EXPECT_FALSE(after("etc/systemd/logind.conf", "[Login]\r\n RemoveIPC = No\r\n"));
  EXPECT_TRUE(after("usr/lib/systemd/logind.conf.d/50-a.conf", "RemoveIPC=yes"));
  EXPECT_TRUE(after("etc/systemd/logind.conf.d/10-b.conf", "RemoveIPC=no"));
  EXPECT_TRUE(after("etc/systemd/logind.conf.d/90-c.conf.old", "RemoveIPC=no"));
  EXPECT_FALSE(after("etc/systemd/logind.conf.d/50-a.conf", ""));
}

}  // namespace
}  // namespace warren::test
