#include "model/model_source.h"

#include <algorithm>

#include "base/text.h"

namespace gpuyard {
namespace {

constexpr std::size_t longest_name = 96;  // Hugging Face's own bound

bool in_a_word(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

bool is_hub_word(std::string_view word) {
  return !word.empty() && word.size() <= longest_name && in_a_word(word.front()) &&
         std::ranges::all_of(word, [](char c) { return in_a_word(c) || c == '-' || c == '.'; });
}

}  // namespace

std::optional<HubName> hub_name_of(std::string_view model, bool hub_is_named) {
  const std::string_view repository = model.substr(0, model.find(':'));
  const auto parts = split(repository, '/');
  if (parts.size() != 2 || !std::ranges::all_of(parts, is_hub_word)) return std::nullopt;
  if (model == repository && model.ends_with(".gguf") && !hub_is_named) return std::nullopt;
  return HubName{std::string(repository),
                 std::string(model.substr(std::min(repository.size() + 1, model.size())))};
}

std::optional<HubName> hub_name_of(const Recipe& recipe) {
  return hub_name_of(*recipe.model, recipe.hub || recipe.mirror);
}

Status check_mirror(std::string_view url) {
  const std::size_t host = url.starts_with("https://") ? 8 : url.starts_with("http://") ? 7 : 0;
  const auto is_plain = [](char c) { return c > ' ' && c <= '~' && c != '?' && c != '#'; };
  if (url.find('@') != std::string_view::npos)
    return invalid("may have no password in it; put a token in a Secret");
  if (host > 0 && url.size() > host && url[host] != '/' && std::ranges::all_of(url, is_plain))
    return {};
  return invalid("expected an address such as https://hf-mirror.com, not {}", quoted(url));
}

std::string endpoint_of(Hub hub, const std::optional<std::string>& mirror) {
  if (mirror) return mirror->substr(0, mirror->find_last_not_of('/') + 1);
  return hub == Hub::modelscope ? "https://www.modelscope.cn" : "https://huggingface.co";
}

ModelPath path_of(std::string_view model) {
  const std::string_view first = model.substr(0, model.find('/'));
  std::string_view name = first == "~" ? "HOME" : first.starts_with('$') ? first.substr(1) : "";
  if (name.starts_with('{') && name.ends_with('}')) name = name.substr(1, name.size() - 2);
  if (name.empty() || all_digits(name.substr(0, 1)) || !std::ranges::all_of(name, in_a_word))
    return {.rest = std::string(model)};
  return {std::string(name), std::string(model.substr(first.size()))};
}

// A GGUF file may have further parts beside it, and the files of a snapshot in Hugging Face's cache
// are links to its "blobs".
std::optional<Mount> mount_for(std::string_view model) {
  if (const std::size_t cache = model.find("/models--"); cache != std::string_view::npos) {
    model = model.substr(0, model.find('/', cache + 1));
  } else if (model.ends_with(".gguf")) {
    model = model.substr(0, model.rfind('/'));
  }
  if (model.find(':') != std::string_view::npos) return std::nullopt;
  const auto mount = parse_mount(text("{}:ro", model));
  return mount ? std::optional(*mount) : std::nullopt;
}

}  // namespace gpuyard
