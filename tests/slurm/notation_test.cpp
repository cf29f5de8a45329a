// Where a value is accepted, it is what Slurm 22.05.8 made of the same text.
#include "slurm/notation.h"

#include <gmock/gmock.h>

#include "base/text.h"
#include "slurm/file_pattern.h"
#include "slurm/hostlist.h"
#include "support/checks.h"

namespace gpuyard::slurm {
namespace {

using testing::ElementsAre;
template <class T>
using Cases = std::vector<std::pair<std::string, T>>;

TEST(ATime, HasSixFormsAndIsRoundedUpToMinutes) {
  for (const auto& [written, span] : Cases<Duration>{{"5", 5min},
                                                     {"5:30", 6min},
                                                     {"0:01", 1min},
                                                     {"1:2:3", 63min},
                                                     {"1-", 24h},
                                                     {"1-2", 26h},
                                                     {"1-2:3", 26h + 3min},
                                                     {"1-2:3:4", 26h + 4min},
                                                     {"90:90:90", 91h + 32min}})
    EXPECT_EQ(must(parse_time(written)), span) << written;
  for (const char* written : {"0", "0:0", "0-0", "UNLIMITED", "infinite", "-1"})
    EXPECT_EQ(must(parse_time(written)), std::nullopt) << written;
  for (const char* written : {"", "1h", "1.5", ":5", "1:2:3:4", "1-2:3:4:5", "1:2-3", "1-2-3"})
    EXPECT_MENTIONS(refusal(parse_time(written)), "is no time") << written;
  EXPECT_MENTIONS(refusal(parse_time("2000000000-0")), "ten years");
}

TEST(AMemorySize, IsInMegabytesUnlessItSaysOtherwise) {
  for (const auto& [written, size] : Cases<Bytes>{{"0", {}},
                                                  {"5", mib(5)},
                                                  {"5mb", mib(5)},
                                                  {"5g", gib(5)},
                                                  {"5GB", gib(5)},
                                                  {"1K", mib(1)},
                                                  {"1500K", mib(2)},
                                                  {"2T", gib(2048)}})
    EXPECT_EQ(must(parse_memory(written)), size) << written;
  for (const char* written : {"", "G", "5B", "5GiB", "1.5G", "-1", "5km"})
    EXPECT_MENTIONS(refusal(parse_memory(written)), "is no size") << written;
  EXPECT_MENTIONS(refusal(parse_memory("1025T")), "over 1024T");
}

TEST(AGres, MayLeaveOutItsTypeOrItsCount) {
  for (const auto& [written, cards] : Cases<Cards>{{"gpu", {"", 1}},
                                                   {"gpu:4", {"", 4}},
                                                   {"gpu:0", {}},
                                                   {"none", {}},
                                                   {"gpu:a100", {"a100", 1}},
                                                   {"gpu:3090:2", {"3090", 2}},
                                                   {"gres:gpu:1", {"", 1}}})
    EXPECT_EQ(must(parse_gres(written)), cards) << written;
  EXPECT_MENTIONS(refusal(parse_gres("gpu:a100:1,gpu:h100:1")), "several kinds");
  EXPECT_MENTIONS(refusal(parse_gres("gpu:1,lscratch:10")), "not \"lscratch\"");
  EXPECT_MENTIONS(refusal(parse_gres("gpu:a100:x")), "no whole number");
}

TEST(AnArray, HasRangesStepsAndALimit) {
  const Array stepped = must(parse_array("3-9:3%2"));
  EXPECT_THAT(stepped.indexes, ElementsAre(3, 6, 9));
  EXPECT_EQ(stepped.step, 3);
  EXPECT_EQ(stepped.at_once, 2);
  EXPECT_EQ(must(parse_array("1,3,5")).step, 1);
  EXPECT_EQ(must(parse_array("1-3%0")).at_once, std::nullopt);
  for (const auto& [written, indexes] :
       Cases<std::vector<int>>{{"1-3,2", {1, 2, 3}},
                               {"[1-3]", {1, 2, 3}},
                               {"1-3%2,5", {1, 2, 3, 5}},
                               {"1-10:4,20-22", {1, 5, 9, 20, 21, 22}},
                               {"1,", {1}},
                               {"3,1", {1, 3}}})
    EXPECT_EQ(must(parse_array(written)).indexes, indexes) << written;
  for (const char* written :
       {"", "[", "%2", "5-1", "1-9:0", "1-3%", "1-$N", "0-4000000", "0-99999,0-99999"})
    EXPECT_FALSE(parse_array(written)) << written;
}

TEST(Dependencies, AreAllOrAnyOfSeveralKinds) {
  const Dependencies all = must(parse_dependencies("afterok:20:21_3,after:23+5,singleton,7"));
  EXPECT_THAT(
      all.jobs,
      ElementsAre(Dependency{Awaited::success, 20}, Dependency{Awaited::success, 21, 3},
                  Dependency{Awaited::start, 23, std::nullopt, 5min}, Dependency{Awaited::end, 7}));
  EXPECT_TRUE(all.singleton && !all.any);
  EXPECT_TRUE(must(parse_dependencies("afterok:1?afternotok:2")).any);
  for (const auto& [written, why] : Cases<std::string>{{"afterok:1,after:2?after:3", "has both"},
                                                       {"afterokay:1", "\"afterok\"?"},
                                                       {"afterok:$JOB", "no job's id"},
                                                       {"afterok", "no job's id"},
                                                       {"afterok:1+5", "only `after`"}})
    EXPECT_MENTIONS(refusal(parse_dependencies(written)), why);
}

TEST(Repeats, AreCounted) {
  EXPECT_EQ(repeats_text({2, 2, 2, 1}), "2(x3),1");
  EXPECT_EQ(repeats_text({4, 2, 2}), "4,2(x2)");
}

TEST(AHostlist, IsExpanded) {
  for (const auto& [list, hosts] :
       Cases<std::string>{{"n[1-3,07-10],x", "n1 n2 n3 n07 n08 n09 n10 x"},
                          {"a[1-2]b[08-09]", "a1b08 a1b09 a2b08 a2b09"},
                          {"a[9-011]", "a9 a10 a11"},
                          {"a b", "a b"},
                          {"", ""}})
    EXPECT_EQ(joined(must(expand_hosts(list)), " "), hosts);
  for (const char* list : {"a[3-1]", "a[1-2", "a]", "a[]", "a[1-999999999]", "[1-999][1-999]"})
    EXPECT_MENTIONS(refusal(expand_hosts(list)), "no list of hosts") << list;
}

TEST(AHostlist, KeepsTheOrderAndReadsBackTheSame) {
  for (const auto& [hosts, list] : Cases<std::string>{{"n1,n2,n3,n5,m", "n[1-3,5],m"},
                                                      {"n09,n10,n8", "n[09-10,8]"},
                                                      {"n9,n10", "n[9-10]"},
                                                      {"n01,n2", "n[01,2]"},
                                                      {"a1b,a2b", "a1b,a2b"},
                                                      {"n1,n1", "n[1,1]"},
                                                      {"n2,n1", "n[2,1]"},
                                                      {"n1,m1,n2", "n1,m1,n2"},
                                                      {"n,n1,n", "n,n1,n"},
                                                      {"1,2", "[1-2]"}}) {
    EXPECT_EQ(hostlist_of(must(expand_hosts(hosts))), list);
    EXPECT_EQ(joined(must(expand_hosts(list)), ","), hosts);
  }
}

TEST(AFilePattern, IsFilledIn) {
  Writer writer{.job = 97, .host = "vm.lab", .user = "root", .job_name = "nm"};
  EXPECT_EQ(file_name("%A_%a_%j_%J_%N_%n_%s_%t_%u_%x_%%_%q_%", writer),
            "97_4294967294_97_97_vm_0_batch_0_root_nm_%_%q_%");
  EXPECT_EQ(file_name("C\\%j%x", writer), "C%j%x");
  writer.array_job = 100;
  writer.array_index = 7;
  EXPECT_EQ(file_name("%4j_%12A_%3a_%3n_%3x", writer), "0097_0000000100_007_000_nm");
  EXPECT_EQ(file_name(default_output(true), writer), "slurm-100_7.out");
}

}  // namespace
}  // namespace gpuyard::slurm
