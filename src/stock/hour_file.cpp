#include "stock/hour_file.h"

#include "model/fingerprint.h"

namespace gpuyard::stock {
namespace {

constexpr std::string_view any_version = "gpuyard-stock ";
constexpr std::string_view first_line = "gpuyard-stock 1\n";
constexpr std::size_t checksum_size = 16;
constexpr std::size_t usual_uses = 16;
constexpr int most_bits = 35;  // of any number, so that no sum of them can overflow

// A word is spelled out the first time, and goes by its number from then on.
class Writer {
 public:
  void number(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
    bytes += static_cast<char>(value);
  }

  void word(const std::string& spelled) {
    const auto [known, fresh] = words_.try_emplace(spelled, words_.size());
    number(known->second);
    if (!fresh) return;
    number(spelled.size());
    bytes += spelled;
  }

  std::string bytes;

 private:
  std::map<std::string, std::size_t> words_;
};

// Once it has failed, it gives only zeros.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  std::int64_t number() {
    std::int64_t value = 0;
    for (int shift = 0; shift < most_bits && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<unsigned char>(rest_.front());
      rest_.remove_prefix(1);
      value |= std::int64_t{byte & 0x7f} << shift;
      if (byte < 0x80) return value;
    }
    return give_up();
  }

  // Of things that each take at least a byte.
  std::size_t count() {
    const std::int64_t value = number();
    return value <= std::ssize(rest_) ? value : give_up();
  }

  std::string word() {
    const std::int64_t place = number();
    if (place == std::ssize(words_)) {
      const std::size_t size = count();
      words_.push_back(rest_.substr(0, size));
      rest_.remove_prefix(size);
    }
    if (place < std::ssize(words_)) return std::string(words_[place]);
    give_up();
    return "";
  }

  bool ended_well() const { return !failed_ && rest_.empty(); }

 private:
  std::int64_t give_up() {
    failed_ = true;
    rest_ = {};
    return 0;
  }

  std::string_view rest_;
  std::vector<std::string_view> words_;
  bool failed_ = false;
};

void write(const CardHour& card, Writer& out) {
  out.number(card.key);
  out.word(card.model);
  out.number(card.seen);
  out.number(card.seen_ms);
  out.number(card.uses.size());
  for (const auto& [who, slots, time] : card.uses) {
    out.word(who.name);
    out.word(who.team);
    out.number(slots);
    for (const auto span : {time.held_ms, time.read_ms, time.busy_ms}) out.number(span);
  }
}

CardHour read_card(Reader& in) {
  CardHour card{static_cast<std::uint32_t>(in.number()), in.word(), static_cast<Slots>(in.number()),
                in.number()};
  std::size_t left = in.count();
  card.uses.reserve(std::min(left, usual_uses));
  for (; left > 0; --left) {
    card.uses.push_back({{in.word(), in.word()},
                         static_cast<Slots>(in.number()),
                         {in.number(), in.number(), in.number()}});
  }
  return card;
}

}  // namespace

std::string encoded(const Hour& hour) {
  Writer out;
  out.number(hour.start);
  out.number(hour.nodes.size());
  for (const auto& [name, node] : hour.nodes) {
    out.word(name);
    out.word(node.cluster);
    out.number(node.simulated ? 1 : 0);
    out.number(node.cards.size());
    for (const CardHour& card : node.cards) write(card, out);
  }
  return std::string(first_line) + fingerprint(out.bytes) + out.bytes;
}

Result<Hour> decoded(std::string_view bytes) {
  if (bytes.size() < first_line.size() + checksum_size || !bytes.starts_with(any_version))
    return invalid("it is damaged");
  if (!bytes.starts_with(first_line))
    return fail(Fault::conflict, "it is in the format of a later release");
  const std::string_view body = bytes.substr(first_line.size() + checksum_size);
  if (bytes.substr(first_line.size(), checksum_size) != fingerprint(body))
    return invalid("it is damaged");

  Reader in(body);
  Hour hour{in.number()};
  for (std::size_t nodes = in.count(); nodes > 0; --nodes) {
    NodeHour& node = hour.nodes.try_emplace(hour.nodes.end(), in.word())->second;
    node.cluster = in.word();
    node.simulated = in.number() != 0;
    for (std::size_t cards = in.count(); cards > 0; --cards) node.cards.push_back(read_card(in));
  }
  if (!in.ended_well()) return invalid("it is damaged");
  return hour;
}

}  // namespace gpuyard::stock
