// Blobs in a folder.
#include "blobs/blob_store.h"
#include "support/checks.h"
#include "support/scratch.h"

namespace gpuyard::blobs {
namespace {

class Folder : public testing::Test {
 protected:
  std::int64_t append(std::int64_t offset, std::string_view bytes) {
    return must(blobs->append("logs/1.1", {3, 9}, offset, bytes));
  }
  std::string all() { return must(blobs->read("logs/1.1", 0, 1000)); }

  ScratchFolder folder;
  std::unique_ptr<BlobStore> blobs = must(open_folder(folder / "blobs"));
};

TEST_F(Folder, ABlobThatWasNeverWrittenIsEmpty) {
  EXPECT_EQ(must(blobs->facts("logs/1.1")).size, 0);
  EXPECT_EQ(all(), "");
}

TEST_F(Folder, RepeatedAndOverlappingPiecesAreStoredOnceAndGapsNever) {
  EXPECT_EQ(append(2, "cd"), 0);
  EXPECT_EQ(append(0, "abc"), 3);
  EXPECT_EQ(append(0, "abc"), 3);
  EXPECT_EQ(append(1, "bcde"), 5);
  EXPECT_EQ(append(0, "X"), 5);
  EXPECT_EQ(append(6, "g"), 5);
  EXPECT_EQ(all(), "abcde");
  EXPECT_EQ(must(blobs->read("logs/1.1", 1, 2)), "bc");
  EXPECT_EQ(must(blobs->read("logs/1.1", 99, 2)), "");
}

TEST_F(Folder, TheLabelIsKeptInTheFileInItsDocumentedForm) {
  append(0, "abc");
  EXPECT_EQ(must(os::read_file(folder / "blobs/logs/1.1")),
            std::string("GPYBLOB1\0\0\0\3\0\0\0\11abc", 19));
  const BlobFacts facts = must(must(open_folder(folder / "blobs"))->facts("logs/1.1"));
  EXPECT_EQ(facts.label, (Label{3, 9}));
  EXPECT_EQ(facts.size, 3);
}

TEST_F(Folder, AFileThatACrashCutOffInItsHeaderStartsAgain) {
  append(0, "abc");
  must(os::replace_file(folder / "blobs/logs/1.1", "GPYBL"));
  EXPECT_EQ(all(), "");
  EXPECT_EQ(append(0, "xy"), 2);
  EXPECT_EQ(all(), "xy");
}

TEST_F(Folder, AFileThatIsNoBlobIsLeftAlone) {
  const std::string foreign = "somebody else's long file";
  must(os::replace_file(folder / "blobs/x", foreign));
  EXPECT_MENTIONS(refusal(blobs->append("x", {}, 0, "abc")), "is not a blob");
  EXPECT_EQ(must(os::read_file(folder / "blobs/x")), foreign);
}

}  // namespace
}  // namespace gpuyard::blobs
