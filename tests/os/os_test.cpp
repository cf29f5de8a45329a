// Command lines and files.
#include <unistd.h>

#include "os/command_line.h"
#include "support/checks.h"
#include "support/scratch.h"

namespace gpuyard::os {
namespace {

using Words = std::vector<std::string>;

class CommandLine : public testing::Test {
 protected:
  // Leaves what was printed in `out` and `err`.
  int type(Words words) {
    words.insert(words.begin(), "gpuyard");
    std::vector<char*> argv(words.size() + 1);
    for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
    testing::internal::CaptureStdout();
    testing::internal::CaptureStderr();
    const int status = run_command_line(commands, static_cast<int>(words.size()), argv.data());
    err = testing::internal::GetCapturedStderr();
    out = testing::internal::GetCapturedStdout();
    return status;
  }

  static std::vector<Flag> flags() {
    return {{"gpus", "N", "cards", 'g'},
            {"form", "F", "form", 0, {"sxm", "pcie"}},
            {"json", "", "for programs"},
            {"hidden", "", ""}};
  }

  Arguments given;
  Result<int> answer = 0;
  std::string out;
  std::string err;
  std::function<Result<int>(const Arguments&)> record = [this](const Arguments& arguments) {
    given = arguments;
    return answer;
  };
  std::vector<Command> commands = {
      {.name = "run",
       .max_operands = 1,
       .takes_program = true,
       .flags = flags,
       .run = record,
       .failure_status = 125},
      {.name = "node drain",
       .operands = "NODE",
       .min_operands = 1,
       .max_operands = 1,
       .run = record,
       .complete = [] { return Words{"a\x1b", "b"}; }},
  };
};

TEST_F(CommandLine, FlagsTakeTheirValuesInEveryUsualWay) {
  EXPECT_EQ(type({"run", "--gpus", "-1", "-g", "2", "--gpus=a=b", "--json", "-"}), 0);
  EXPECT_EQ(given.values("gpus"), (Words{"-1", "2", "a=b"}));
  EXPECT_EQ(given.value("gpus"), "a=b");
  EXPECT_TRUE(given.on("json"));
  EXPECT_EQ(given.operands, Words{"-"});
  EXPECT_MENTIONS(refusal(given.parsed("gpus", parse_size)), "--gpus: ");
  type({"run", "--json=false"});
  EXPECT_FALSE(given.on("json"));
}

TEST_F(CommandLine, WhatFollowsTwoDashesIsNeverAFlag) {
  type({"run", "--", "ls", "--help", "--", ""});
  EXPECT_EQ(given.after_dashes, (Words{"ls", "--help", "--", ""}));
  type({"node", "drain", "--", "-a"});
  EXPECT_EQ(given.operands, Words{"-a"});
}

TEST_F(CommandLine, BadUsageExitsWithTwoAndSaysWhatToDo) {
  const std::map<Words, std::string> cases = {
      {{}, "Usage: gpuyard COMMAND"},
      {{"rnu"}, R"(did you mean "run"?)"},
      {{"node"}, "node drain"},
      {{"node", "drain"}, "usage: gpuyard node drain [flags] NODE"},
      {{"node", "drain", "a", "b\x1b"}, R"(unexpected "b\x1b")"},
      {{"run", "--gpu", "1"}, R"(did you mean "--gpus"?)"},
      {{"run", "--gpus", "--", "ls"}, "--gpus needs N"},
      {{"run", "--json=maybe"}, "either true or false"},
      {{"run", "ls", "-l"}, "put -- before the job's command"},
  };
  for (const auto& [words, advice] : cases) {
    EXPECT_EQ(type(words), 2) << advice;
    EXPECT_MENTIONS(err, advice);
    EXPECT_EQ(out, "");
  }
}

TEST_F(CommandLine, TheExitStatusIsTheCommandsOwnOrItsStatusForFailure) {
  answer = 7;
  EXPECT_EQ(type({"run"}), 7);
  answer = fail(Fault::unreachable, "no \x1b[2J server");
  EXPECT_EQ(type({"run"}), 125);
  EXPECT_EQ(err, "gpuyard: no \\x1b[2J server\n");
  EXPECT_EQ(type({"node", "drain", "a"}), 1);
}

TEST_F(CommandLine, HelpNeedsNoOperandsAndLeavesOutHiddenFlags) {
  EXPECT_EQ(type({"node", "drain", "-h"}), 0);
  EXPECT_EQ(type({"run", "--help"}), 0);
  EXPECT_MENTIONS(out, "-g, --gpus N");
  EXPECT_FALSE(mentions(out, "hidden"));
}

TEST_F(CommandLine, CompletionOffersCommandsFlagsChoicesAndOperands) {
  const std::map<Words, std::string> cases = {
      {{"__complete", ""}, "node\nrun\n"},
      {{"__complete", "node", "d"}, "drain\n"},
      {{"__complete", "run", "--g"}, "--gpus\n"},
      {{"__complete", "run", "--form", "s"}, "sxm\n"},
      {{"__complete", "node", "drain", "a"}, "a\\x1b\n"},
      {{"__complete", "run", "--", "--g"}, ""},
  };
  for (const auto& [words, offers] : cases) {
    type(words);
    EXPECT_EQ(out, offers);
  }
}

TEST(Files, AReplacedFileLeavesNothingBesideItAndIsReadWithinALimit) {
  const ScratchFolder folder;
  must(make_folders(folder / "a/b"));
  must(replace_file(folder / "a/b/f", "a longer text"));
  must(replace_file(folder / "a/b/f", "four"));
  EXPECT_EQ(must(list_folder(folder / "a/b")), Words{"f"});
  EXPECT_EQ(must(read_file(folder / "a/b/f", Bytes{4})), "four");
  EXPECT_EQ(fault_of(read_file(folder / "a/b/f", Bytes{3})), Fault::invalid);
  EXPECT_MENTIONS(refusal(read_input(folder / "absent")), folder / "absent");
}

TEST(Files, RemovingATreeDoesNotFollowLinks) {
  const ScratchFolder folder;
  must(make_folders(folder / "doomed"));
  must(make_folders(folder / "kept/inner"));
  ASSERT_EQ(symlink((folder / "kept").c_str(), (folder / "doomed/link").c_str()), 0);
  must(remove_tree(folder / "doomed"));
  EXPECT_FALSE(exists(folder / "doomed"));
  EXPECT_TRUE(exists(folder / "kept/inner"));
}

TEST(Files, ALockHasOneHolderAtATime) {
  const ScratchFolder folder;
  std::optional<Fd> held = must(lock_file(folder / "lock"));
  EXPECT_EQ(fault_of(lock_file(folder / "lock")), Fault::conflict);
  held.reset();
  EXPECT_TRUE(lock_file(folder / "lock"));
}

}  // namespace
}  // namespace gpuyard::os
