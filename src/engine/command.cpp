#include "engine/command.h"

#include "crypto/secrets.h"
#include "store/journal.h"

namespace gpuyard::engine {

Result<std::string> run_command(Engine& engine, const Intent& intent,
                                const std::function<Result<Done>(Turn&)>& change) {
  const auto& retry = intent.retry;
  const std::string key = retry ? crypto::sha256_hex(retry->secret + "\n" + retry->key) : "";
  return engine.run([&](Turn& turn) -> Result<std::string> {
    if (const auto kept = retry ? TRY(store::kept_reply(turn.database, key)) : std::nullopt) {
      if (kept->request_digest == retry->request_digest) {
        return crypto::unseal(retry->secret, kept->sealed);
      }
      return fail(Fault::conflict, "this Idempotency-Key was already used for another request");
    }
    Done done = TRY(change(turn));
    TRY(store::append_to_audit(
        turn.database, {turn.now, engine.epoch(), intent.actor, intent.source, intent.action,
                        std::move(done.subject)}));
    if (retry) {
      TRY(store::keep_reply(turn.database, key,
                            {retry->request_digest, crypto::seal(retry->secret, done.reply)},
                            turn.now));
    }
    return std::move(done.reply);
  });
}

}  // namespace gpuyard::engine
