// knowledge add: finding the files, sending them, and telling what came of each.
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <thread>

#include "base/text.h"
#include "cli/knowledge.h"
#include "cli/output.h"
#include "codec/document_types.h"
#include "codec/encoding.h"
#include "crypto/secrets.h"
#include "extract/extraction.h"
#include "knowledge/records.h"
#include "os/file.h"

namespace gpuyard::cli {
namespace {

namespace fs = std::filesystem;
using knowledge::BaseRecord;
using knowledge::DocumentRecord;
using knowledge::DocumentState;

// A base's documents are read one by one, each in a bounded time.
constexpr Duration patience = 3 * extract::max_time;

struct Files {
  std::map<std::string, std::string> paths;  // by the document's name
  int passed_over = 0;
};

Status take(Files& files, const fs::path& path, const fs::path& name) {
  // Archives that were made on Windows leave names in GB18030.
  const std::string readable = codec::decode_text(name.string()).value_or(printable(name.string()));
  const auto [other, fresh] = files.paths.emplace(printable(trimmed(readable)), path);
  std::error_code unknown;
  if (fresh || fs::equivalent(other->second, path, unknown)) return {};
  return invalid("{} and {} would both be named {}; add the folder that has them", other->second,
                 path.string(), other->first);
}

Status take_folder(Files& files, const fs::path& folder) {
  static const std::set<std::string> endings = {".pdf", ".docx",  ".md",  ".markdown", ".html",
                                                ".htm", ".xhtml", ".txt", ".rst"};
  std::error_code error;
  const fs::path top = fs::canonical(folder, error).filename();
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const fs::path& path = entry->path();
    std::error_code unknown;
    // The second is Word's mark of an open file.
    if (const std::string name = path.filename(); name.starts_with('.') || name.starts_with("~$")) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file(unknown) &&
               endings.contains(folded(path.extension().string()))) {
      TRY(take(files, path, top / path.lexically_relative(folder)));
    } else if (!entry->is_directory(unknown)) {
      ++files.passed_over;
    }
  }
  return error ? invalid("cannot read all of {}: {}", folder.string(), error.message()) : Status();
}

Result<Files> files_in(std::span<const std::string> operands) {
  Files files;
  for (const fs::path path : operands) {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (error) return invalid("cannot read {}: {}", path.string(), error.message());
    if (!fs::is_directory(status) && !fs::is_regular_file(status))
      return invalid("{} is neither a file nor a folder", path.string());
    TRY(fs::is_directory(status) ? take_folder(files, path) : take(files, path, path.filename()));
  }
  if (files.paths.empty())
    return invalid("there is no PDF, Word, Markdown, HTML or text file there");
  return files;
}

// Makes the base if there is none, and changes nothing but what the flags name.
Result<BaseRecord> ensure_base(Session& session, const os::Arguments& arguments) {
  const std::string name = base_in(arguments);
  const auto embedding = arguments.value("embedding");
  const auto present = session.get(api_path({"knowledge", name}));
  KnowledgeSpec spec;
  if (present) {
    auto base = TRY(codec::from_json<BaseRecord>(*present));
    if (!embedding || embedding == base.embedding) return base;
    spec = TRY(codec::from_json<KnowledgeSpec>(
        TRY(session.get(api_path({"documents", "Knowledge", team_key(base.team, base.name)})))));
  } else if (present.error().fault == Fault::not_found) {
    const std::size_t slash = name.rfind('/');
    spec.name = name.substr(slash + 1);
    if (slash != std::string::npos) spec.team = name.substr(0, slash);
  } else {
    return Failure(present.error());
  }
  spec.embedding = embedding;
  codec::JsonWriter body;
  body.open('{').key("files").open('[').open('{').key("text").string(codec::to_json(Setting(spec)));
  auto applied =
      session.send("POST", api_path({"apply"}), body.close('}').close(']').close('}').take());
  if (!applied) {
    const Error& error = applied.error();
    const bool of_a_flag = error.field == "team" || error.field == "embedding";
    return Failure(Error{error.fault, error.message, of_a_flag ? "--" + error.field : error.field});
  }
  auto base = TRY(codec::from_json<BaseRecord>(TRY(session.get(api_path({"knowledge", name})))));
  if (!present) {
    os::tell(text("Made knowledge base {} for team {}.{}", base.name, base.team,
                  embedding ? "" : " It is searched by keywords alone; --embedding adds vectors."));
  }
  return base;
}

Result<DocumentRecord> send_file(Session& session, const std::string& base, const std::string& name,
                                 const std::string& path) {
  const auto file = os::open_file(path, O_RDONLY);
  struct stat info = {};
  if (!file || fstat(file->get(), &info) != 0) return invalid("it cannot be opened");
  if (info.st_size > extract::max_document.count)
    return invalid("it is larger than {}", extract::max_document);
  const std::string upload = crypto::random_hex(16);
  const std::int64_t size = knowledge::part_size.count;
  for (std::int64_t offset = 0; offset == 0 || offset < info.st_size; offset += size) {
    TRY(session.send("PUT", api_path({"knowledge", base, "uploads", upload}),
                     TRY(os::read_at(file->get(), offset, size, path)),
                     {{"offset", std::to_string(offset)}}));
  }
  return codec::from_json<DocumentRecord>(TRY(session.send(
      "PUT", api_path({"knowledge", base, "documents", name}), {}, {{"upload", upload}})));
}

Status wait_until_read(Session& session, const std::string& base, DocumentRecord& document) {
  BaseRecord last;
  Duration last_change = os::uptime();
  for (Duration pause = 5ms; document.state == DocumentState::reading;
       pause = std::min<Duration>(2 * pause, 500ms)) {
    if (pause == 500ms) {
      const auto now =
          TRY(codec::from_json<BaseRecord>(TRY(session.get(api_path({"knowledge", base})))));
      if (now.reading != std::exchange(last, now).reading) last_change = os::uptime();
      if (now.reading_trouble || os::uptime() - last_change > patience) {
        return fail(Fault::unavailable, "the files are stored, and will be read later: {}",
                    now.reading_trouble.value_or("the server is busy with others"));
      }
    }
    if (pause > 5ms) std::this_thread::sleep_for(pause);
    document = TRY(codec::from_json<DocumentRecord>(
        TRY(session.get(api_path({"knowledge", base, "documents", document.name})))));
  }
  return {};
}

void report(const DocumentRecord& document, bool json) {
  if (document.state == DocumentState::failed) {
    os::tell(text("{}: not added: {}", document.name, document.note.value_or("")));
  } else if (!json) {
    os::print(printable(text("{}: {}{}", document.name, counted(document.passages, "passage"),
                             document.note ? "; " + *document.note : "")) +
              "\n");
  }
}

}  // namespace

Result<int> add_to_knowledge(const os::Arguments& arguments) {
  const Files files = TRY(files_in(std::span(arguments.operands).subspan(1)));
  Session session = TRY(Session::open());
  const BaseRecord base = TRY(ensure_base(session, arguments));
  const std::string key = team_key(base.team, base.name);
  if (files.passed_over > 0) {
    os::tell(text("Passed over {} of other kinds; name one to have it tried.",
                  counted(files.passed_over, "file")));
  }
  std::vector<DocumentRecord> documents;
  for (const auto& [name, path] : files.paths) {
    auto sent = send_file(session, key, name, path);
    // What is wrong with one file keeps no other out.
    if (!sent && sent.error().fault == Fault::invalid)
      sent = DocumentRecord{
          .name = name, .state = DocumentState::failed, .note = sent.error().message};
    documents.push_back(TRY(std::move(sent)));
  }
  for (DocumentRecord& document : documents) {
    TRY(wait_until_read(session, key, document));
    report(document, arguments.on("json"));
  }
  if (arguments.on("json")) os::print(codec::indented(codec::to_json(documents)));
  return std::ranges::count(documents, DocumentState::failed, &DocumentRecord::state) > 0 ? 1 : 0;
}

}  // namespace gpuyard::cli
