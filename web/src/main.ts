// Small, so that the server is at work while the browser reads the rest.
import { getEarly, sessionKey } from "./api/client";

const pagesWithEveryCard = ["", "#/", "#/nodes"];

if (sessionKey.get()) {
  getEarly("/account");
  if (pagesWithEveryCard.includes(location.hash.split("?")[0]!)) getEarly("/overview");
}
void import("./shell/start");
