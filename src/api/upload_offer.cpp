#include "api/upload_offer.h"

#include <algorithm>
#include <set>

#include "transfer/whereabouts.h"

namespace gpuyard::api {
namespace {

using transfer::UploadMode;

enum class Want : std::uint8_t { nothing, upload_if_possible, upload };

// Whether the job would be in an image or a sandbox there, which may not mount its folder.
bool is_shut_out(const Submission& submission, const Cluster& cluster) {
  const JobSpec& spec = submission.spec;
  const auto has_image = [](const auto& entry) { return entry.second.image.has_value(); };
  const bool has_room = spec.image || spec.sandbox || cluster.sandbox ||
                        std::ranges::any_of(submission.variants, has_image);
  const std::vector<std::string>& allowed = mount_paths_of(cluster);
  return has_room && !allowed.empty() && !is_within(*spec.workdir, allowed);
}

Want want_of(const UploadOffer& offer, const control::State& state, const Config& config,
             const Submission& submission) {
  const JobSpec& spec = submission.spec;
  const Team& team = config.teams.at(*spec.team);
  std::set<std::string_view> unshared;
  bool may_share = false;  // though nobody has said so
  bool shares = false;
  for (const auto& [name, cluster] : config.clusters) {
    if (!may_use(team, cluster)) continue;
    if (!untrusted(cluster.supply) && is_shut_out(submission, cluster))
      return Want::upload_if_possible;
    may_share |= !untrusted(cluster.supply);
    shares |= is_shared(cluster, *spec.workdir);
    if (!is_shared(cluster, *spec.workdir)) unshared.insert(name);
  }
  if (unshared.empty()) return Want::nothing;

  bool has_nodes = false;
  for (const auto& [_, host] : state.hosts()) {
    const Inventory& inventory = host.node.inventory;
    if (inventory.agent_version.empty() || !unshared.contains(host.node.cluster)) continue;
    if (inventory.observing) continue;
    has_nodes = true;
    // An agent too old to name its machine could not fetch an upload either.
    if (inventory.machine && inventory.machine != offer.machine) {
      return may_share || shares ? Want::upload_if_possible : Want::upload;
    }
  }
  // The job waits for nodes of which nothing is known yet.
  return has_nodes || shares || offer.on_the_servers ? Want::nothing : Want::upload_if_possible;
}

}  // namespace

std::vector<QueryParameter> upload_parameters() {
  return {{"upload", "string",
           "auto or always: answer 409, with the field caller.upload, if the folder should be "
           "uploaded first"},
          {"machine", "string", "the caller's, as in a node's inventory"}};
}

Result<UploadOffer> offer_in(const Call& call) {
  static const auto own_machine = transfer::machine_id();
  const auto machine = call.query("machine");
  return UploadOffer{TRY(call.query("upload", UploadMode::never)), machine,
                     machine && machine == own_machine};
}

Status claim_upload(const Call& call, const Caller& caller) {
  if (!caller.upload || !caller.upload->id) return {};
  return call.pool.depots.uploads.claim(call.user.number, *caller.upload->id,
                                        call.pool.engine.config()->pool.max_upload);
}

Status ask_for_upload(const UploadOffer& offer, const control::State& state, const Config& config,
                      const std::vector<control::Admission>& admissions) {
  if (offer.mode == UploadMode::never) return {};
  Want want = Want::nothing;
  std::set<std::pair<std::string_view, std::string_view>> weighed;
  for (const auto& [submission, rejection] : admissions) {
    const JobSpec& spec = submission->spec;
    if (rejection || spec.caller.upload || !spec.caller.workdir) continue;
    if (!weighed.emplace(*spec.team, *spec.workdir).second) continue;
    const bool inside = transfer::path_below(*spec.caller.workdir, *spec.workdir).has_value();
    if (offer.mode == UploadMode::always && !inside) {
      return in_field("workdir", invalid("{} is outside {}, the folder that would be uploaded",
                                         *spec.workdir, *spec.caller.workdir));
    }
    if (offer.mode == UploadMode::always) want = Want::upload;
    if (inside && want != Want::upload)
      want = std::max(want, want_of(offer, state, config, *submission));
  }
  if (want == Want::nothing) return {};
  return in_field(want == Want::upload ? transfer::upload_needed : transfer::upload_wanted,
                  fail(Fault::conflict, "upload the working folder first; see /api/v1/uploads"));
}

}  // namespace gpuyard::api
