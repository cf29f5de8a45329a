// Attempts from order to end, run by real supervisors: outcomes, logs, stops and recovery.
#include <fcntl.h>

#include "agent/supervisor/log_writer.h"
#include "agent/support.h"

namespace gpuyard::agent {
namespace {

using protocol::Stream;
using testing::EndsWith;
using testing::StartsWith;

using AnAttempt = NodeTest;
using AStop = NodeTest;
using Recovery = NodeTest;

TEST_F(AnAttempt, ReportsItsStatusAndKeepsItsStreamsApart) {
  const Time before = os::now();
  const AttemptEnd end = run(job("echo one; echo two >&2; echo three; exit 7"));
  EXPECT_EQ(end.how, Ending::exited);
  EXPECT_EQ(end.exit_code, 7);
  EXPECT_EQ(last_output().out, "one\nthree\n");
  EXPECT_EQ(last_output().err, "two\n");
  EXPECT_EQ(end.log_bytes, os::read_file(folder.log(attempt_id(1)))->size());
  EXPECT_GE(heard[attempt_id(1)].started, before - 1ms);
  EXPECT_GE(end.at, heard[attempt_id(1)].started);
}

TEST_F(AnAttempt, ThatIsKilledReports128PlusTheSignal) {
  const AttemptEnd end = run(job("kill -SEGV $$"));
  EXPECT_EQ(end.how, Ending::exited);
  EXPECT_EQ(end.exit_code, 128 + SIGSEGV);
}

TEST_F(AnAttempt, ThatIsSilentHasNoLog) {
  EXPECT_EQ(run(job("true")).log_bytes, 0);
  EXPECT_FALSE(os::exists(folder.log(attempt_id(1))));
}

TEST_F(AnAttempt, GetsItsOwnEnvironmentAndUmaskButTheNodesVisibleDevices) {
  terms.visible_devices = {{"CUDA_VISIBLE_DEVICES", "GPU-1"}};
  setenv("AGENTS_OWN", "secret", 1);
  Launch launch = job("echo $COLOUR $CUDA_VISIBLE_DEVICES $USER $PWD $(umask) [$AGENTS_OWN]");
  launch.env = {{"COLOUR", "红"}, {"CUDA_VISIBLE_DEVICES", "0,1,2"}};
  launch.umask = 027;
  EXPECT_EQ(output_of(launch), text("红 GPU-1 {} {} 0027 []\n", os::account_name(), work.path));
}

TEST_F(AnAttempt, InheritsNoDescriptorAndNoBlockedSignal) {
  EXPECT_EQ(output_of(program({"ls", "/proc/self/fd"})), "0\n1\n2\n3\n");  // 3 is that of ls
  EXPECT_EQ(output_of(program({"grep", "SigBlk", "/proc/self/status"})),
            "SigBlk:\t0000000000000000\n");
}

TEST_F(AnAttempt, FindsItsCheckpointFolderMade) {
  Launch launch = job("cd $GPUYARD_CHECKPOINT_DIR && pwd");
  launch.checkpoint = true;
  launch.checkpoint_dir = "saves/1";
  EXPECT_EQ(output_of(launch), work / "saves/1\n");
}

TEST_F(AnAttempt, ThatCannotRunSaysWhyAndNeverStarts) {
  work.write("plain", "echo hello\n");
  work.write("windows", "#!/bin/sh\r\necho hello\r\n", 0755);
  const std::vector<std::tuple<std::string, int, std::string>> cases = {
      {"no-such-tool", 127, "no such program in the job's PATH: no-such-tool"},
      {"./missing", 127, "no such program: ./missing"},
      {"./plain", 126, "Permission denied"},
      {"./windows", 127, "Unix line endings"},
      {"\x1b[2J" + std::string(5000, '\x01'), 127, "\\x1b[2J"},
  };
  for (const auto& [name, exit_code, detail] : cases) {
    const AttemptEnd end = run(program({name}));
    EXPECT_EQ(end.how, Ending::unrunnable);
    EXPECT_EQ(end.exit_code, exit_code);
    EXPECT_THAT(end.detail.value_or(""), HasSubstr(detail));
    EXPECT_FALSE(heard[attempt_id(jobs)].started);
  }
}

TEST_F(AnAttempt, WithoutItsFolderIsUnrunnable) {
  const AttemptEnd end = run(shell_job(1, "true", "/no/such/folder"));
  EXPECT_EQ(end.how, Ending::unrunnable);
  EXPECT_EQ(end.detail, "no such folder on this node: /no/such/folder");
}

TEST_F(AnAttempt, LeavesNoProcessBehind) {
  EXPECT_EQ(run(job("(setsid env -i sleep 600 & echo $! > stray)")).exit_code, 0);
  EXPECT_FALSE(is_running(pid_in("stray")));
}

TEST_F(AnAttempt, IsEndedAtItsTimeLimitWithNoAgentWatching) {
  Launch launch = job("sleep 600");
  launch.time_limit = 100ms;
  attempts->start(launch);
  ASSERT_TRUE(eventually([&] { return record_of(launch.attempt).progress()->end.has_value(); }));
  const AttemptEnd end = end_of(launch.attempt);
  EXPECT_EQ(end.how, Ending::timed_out);
  EXPECT_EQ(end.exit_code, 128 + SIGTERM);
  EXPECT_GE(end.at - heard[launch.attempt].started.value(), 100ms);
}

TEST_F(AnAttempt, OrderedTwiceRunsOnce) {
  const Launch launch = job("echo ran >> tally");
  attempts->start(launch);
  const AttemptEnd end = run(launch);
  heard.clear();
  EXPECT_EQ(run(launch), end);
  EXPECT_EQ(work.read("tally"), "ran\n");
}

TEST_F(AnAttempt, ThatFloodsItsLogKeepsTheBeginningAndTheLastMebibyte) {
  const AttemptEnd end = run(job("echo first; head -c 50000000 /dev/zero; echo last"));
  const Output output = last_output();
  EXPECT_LE(end.log_bytes, terms.log_limit.count + 200);
  EXPECT_GE(end.log_bytes, terms.log_limit.count - 200);
  EXPECT_TRUE(output.out.starts_with("first\n") && output.out.ends_with("last\n"));
  EXPECT_THAT(output.notes, StartsWith(text("{} bytes of output", 50000011 - output.out.size())));
}

TEST_F(AnAttempt, LeavesTheReportsWhenForgottenAndTheDiskWhenRemoved) {
  run(job("echo hello"));
  EXPECT_EQ(attempts->reports().size(), 1);
  EXPECT_TRUE(attempts->forget(attempt_id(1)));
  EXPECT_TRUE(attempts->reports().empty());
  attempts->remove(attempt_id(1));
  EXPECT_TRUE(os::list_folder(folder.records())->empty());
  EXPECT_TRUE(os::list_folder(folder.logs())->empty());
}

TEST_F(AnAttempt, ForgottenWhileItRunsIsStoppedAndStillReported) {
  const AttemptId id = start_until_ready(job("echo > ready; sleep 600"));
  EXPECT_FALSE(attempts->forget(id));
  EXPECT_EQ(end_of(id).how, Ending::stopped);
  EXPECT_EQ(attempts->reports().size(), 1);
}

TEST_F(AStop, LetsAChildSaveItsWorkAfterItsShellHasDied) {
  work.write("saver", "trap 'sleep 0.5; echo saved; exit' TERM; echo > ready; " + until_released);
  const AttemptId id = start_until_ready(job("sh saver; echo never"));
  attempts->stop(id, 10min);
  EXPECT_EQ(end_of(id).how, Ending::stopped);
  EXPECT_EQ(last_output().out, "saved\n");
}

TEST_F(AStop, KillsAJobThatIgnoresItWhenTheShortestGraceIsOver) {
  const AttemptId id = start_until_ready(job("trap '' TERM; echo > ready; " + until_released));
  attempts->stop(id, 10min);
  attempts->stop(id, 50ms);
  EXPECT_EQ(end_of(id).how, Ending::stopped);
  EXPECT_EQ(end_of(id).exit_code, 128 + SIGKILL);
}

TEST_F(AStop, ThatComesRightAfterTheStartIsNeverLost) {
  for (int round = 0; round < 30; ++round) {
    const Launch launch = program({"sleep", "100"});
    attempts->start(launch);
    std::this_thread::sleep_for(std::chrono::microseconds(round * 200));
    attempts->stop(launch.attempt, 10min);
    ASSERT_EQ(end_of(launch.attempt).how, Ending::stopped);
  }
}

TEST_F(AStop, ForAnUnknownAttemptEndsItSoThatALateStartDoesNothing) {
  const Launch launch = job("echo ran >> tally");
  attempts->stop(launch.attempt, 1s);
  EXPECT_EQ(run(launch).how, Ending::stopped);
  EXPECT_FALSE(os::exists(folder.record(launch.attempt)));
}

TEST_F(Recovery, FollowsAndCanStopAJobThatIsStillRunning) {
  const AttemptId id = start_until_ready(job("echo ran >> ready; " + until_released));
  const auto started = heard[id].started;
  restart();
  EXPECT_EQ(attempts->reports(), (std::vector{AttemptReport{id, started}}));
  attempts->stop(id, 10min);
  EXPECT_EQ(end_of(id).how, Ending::stopped);
  EXPECT_EQ(work.read("ready"), "ran\n");
}

TEST_F(Recovery, ReportsTheSameEndAsBefore) {
  const AttemptEnd end = run(job("echo hello; exit 3"));
  restart();
  EXPECT_EQ(end_of(attempt_id(1)), end);
}

TEST_F(Recovery, LaunchesARecordThatNoSupervisorClaimed) {
  ASSERT_TRUE(AttemptRecord::create(folder.record(attempt_id(1)), order_for(job("echo ran"))));
  restart();
  EXPECT_EQ(end_of(attempt_id(1)).exit_code, 0);
  EXPECT_EQ(last_output().out, "ran\n");
}

TEST_F(Recovery, NeverLaunchesAClaimedRecord) {
  const Order order = order_for(job("echo ran > tally"));
  ASSERT_TRUE(AttemptRecord::create(folder.record(attempt_id(1)), order)->claim());
  restart();
  EXPECT_EQ(end_of(attempt_id(1)).how, Ending::vanished);
  EXPECT_FALSE(os::exists(work / "tally"));
}

TEST_F(Recovery, KillsWhatADeadSupervisorLeftAndDatesTheEndToItsLastSignOfLife) {
  const AttemptId id = start_until_ready(job("echo hi; setsid sleep 600 & echo $! > ready; wait"));
  ASSERT_TRUE(eventually([&] { return last_output().out == "hi\n"; }));
  kill_supervisor(id);
  const Progress last = record_of(id).progress().value();
  restart();
  const AttemptEnd end = end_of(id);
  EXPECT_EQ(end.how, Ending::vanished);
  EXPECT_EQ(end.at, last.last_alive.value_or(*last.started));
  EXPECT_EQ(end.log_bytes, 7);
  EXPECT_FALSE(is_running(pid_in("ready")));
  restart();
  EXPECT_EQ(end_of(id), end);
}

TEST_F(Recovery, DropsTornRecordsAndLogsWithoutARecord) {
  work.write("node/attempts/1.1", "");
  work.write("node/attempts/2.1.new", "half");
  work.write("node/logs/3.1", "old");
  restart();
  EXPECT_TRUE(attempts->reports().empty());
  EXPECT_TRUE(os::list_folder(folder.records())->empty());
  EXPECT_TRUE(os::list_folder(folder.logs())->empty());
}

TEST(ARecord, IsSupervisedWhileItsFirstDescriptorIsOpenAndIsClaimedOnce) {
  const Scratch scratch;
  auto first = AttemptRecord::create(scratch / "1.1", {.launch = {.argv = {"true"}}});
  const auto second = AttemptRecord::open(scratch / "1.1", O_RDWR);
  EXPECT_TRUE(second->supervised());
  EXPECT_TRUE(first->claim());
  first = invalid("closed");
  EXPECT_FALSE(second->supervised());
  EXPECT_EQ(second->claim().error().fault, Fault::conflict);
}

TEST(ARecord, ReadsAHalfWrittenSlotAsEmpty) {
  const Scratch scratch;
  const auto record = AttemptRecord::create(scratch / "1.1", {});
  ASSERT_TRUE(record->write_started(from_unix_seconds(1'800'000'000)));
  EXPECT_EQ(record->progress()->started, from_unix_seconds(1'800'000'000));
  const auto at = static_cast<off_t>(scratch.read("1.1").find("1800000000"));
  ASSERT_EQ(pwrite(record->fd(), "\0\0\0\0\0\0\0", 7, at + 4), 7);
  EXPECT_EQ(record->progress()->started, std::nullopt);
}

TEST(ALog, LosesNothingUpToItsLimit) {
  const Scratch scratch;
  LogWriter log(scratch / "log", Bytes{1024});
  log.write(Stream::out, std::string(700, 'a'));
  log.write(Stream::err, std::string(300, 'b'));
  EXPECT_LE(log.finish(), 1024);
  const Output output(scratch.read("log"));
  EXPECT_EQ(output.out + output.err + output.notes, std::string(700, 'a') + std::string(300, 'b'));
}

TEST(ALog, OfTinyFramesKeepsToItsLimit) {
  const Scratch scratch;
  LogWriter log(scratch / "log", Bytes{4096});
  for (int i = 0; i < 10000; ++i) log.write(i % 2 == 0 ? Stream::out : Stream::err, text("{},", i));
  const std::int64_t size = log.finish();
  const Output output(scratch.read("log"));
  EXPECT_LE(size, 4096 + protocol::frame_header_size + output.notes.size());
  EXPECT_THAT(output.out, StartsWith("0,2,4,"));
  EXPECT_THAT(output.err, EndsWith("9997,9999,"));
  EXPECT_THAT(output.notes, HasSubstr("keeps at most 4K"));
}

}  // namespace
}  // namespace gpuyard::agent
