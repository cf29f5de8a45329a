// Has gpuyard-extract read a document.
#pragma once

#include <atomic>

#include "knowledge/base.h"

namespace gpuyard::knowledge {

// Whatever is the document's fault is an extraction with a note and no passages. An error is the
// server's own, and worth another try.
Result<extract::Extraction> extract_from(const blobs::BlobStore& blobs, const Unread& document,
                                         const std::atomic<bool>& stopping);

}  // namespace gpuyard::knowledge
