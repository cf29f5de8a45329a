// Who is signed in, and what the server would let them do. It decides; this only hides the rest.
import { createContext, useContext } from "react";
import { money } from "../lib/format";

export type Role = "member" | "lead" | "auditor" | "admin";

export interface Account {
  user: string;
  role: Role;
  teams: string[];
  unix: string | null;
  has_password: boolean;
  must_give_password: boolean;
  currency: string;
  version: string;
}

export const AccountContext = createContext<Account | null>(null);

export function useAccount() {
  const account = useContext(AccountContext)!;
  const { role, teams, user } = account;
  const admin = role === "admin";
  const leads = (team: string) => admin || (role === "lead" && teams.includes(team));
  return {
    ...account,
    admin,
    seesAll: admin || role === "auditor",
    works: role !== "auditor",
    leads,
    actsFor: (team: string) => admin || (role !== "auditor" && teams.includes(team)),
    handles: (job: { user: string; team: string }) => job.user === user || leads(job.team),
    money: (amount: string | number | null | undefined) => money(amount, account.currency),
  };
}
