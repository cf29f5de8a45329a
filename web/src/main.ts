// Small, so that the server is at work while the browser reads the rest.
import { getEarly, sessionKey } from "./api/client";
import type { Query } from "./api/client";
import { monthStart } from "./lib/format";
import { language } from "./lib/language";

/** What the pages ask for that take longest in a large pool. A test sees that they still do. */
const slowReads: Record<string, [route: string, query?: Query]> = {
  "#/": ["/overview"],
  "#/nodes": ["/overview"],
  "#/inventory": ["/reports/inventory", { language: language() }],
  "#/usage": [
    "/reports/usage",
    { from: monthStart(), to: monthStart(1), by: "team", language: language() },
  ],
};

if (sessionKey.get()) {
  getEarly("/account");
  const read = slowReads[location.hash || "#/"];
  if (read) getEarly(...read);
}
void import("./shell/start");
