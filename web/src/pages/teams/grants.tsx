// Quota beside a team's own: asking for it, and answering.
import { Autocomplete, TextInput } from "@mantine/core";
import { useAccount } from "../../api/account";
import { ApiError, path, send } from "../../api/client";
import { useModels } from "../../api/pool";
import type { Grant } from "../../api/pool";
import { amounts, moment } from "../../lib/format";
import { t } from "../../lib/language";
import { filled } from "../../lib/typed";
import { Confirm, DialogForm, Opener } from "../../ui/dialogs";
import { useForm } from "../../ui/form";
import { Aside, LinkTo, State } from "../../ui/parts";
import { Table } from "../../ui/Table";

function RequestForm({ team }: { team: string }) {
  const form = useForm({ gpus: "", count: "1", until: "", note: "" });
  const ask = ({ gpus, count, ...rest }: typeof form.values) =>
    send("POST", "/grants/requests", {
      team,
      gpus: { [gpus.trim()]: count.trim() },
      ...filled(rest),
    }).catch((error: ApiError) => {
      // To the server the two are one field.
      throw error.field?.startsWith("gpus.") && !(Number(count) > 0)
        ? new ApiError(error.status, error.message, "count")
        : error;
    });
  return (
    <DialogForm form={form} verb={t("Send the request", "提交申请")} act={ask}>
      <div className="fields">
        <Autocomplete
          label={t("Card model", "显卡型号")}
          data={useModels()}
          {...form.text("gpus")}
        />
        <TextInput
          label={t("Further cards", "增加的卡数")}
          inputMode="decimal"
          {...form.text("count")}
        />
      </div>
      <TextInput
        label={t("For how long", "使用期限")}
        description={t("Such as 14d. Left empty: for good.", "如 14d；留空表示长期。")}
        {...form.text("until")}
      />
      <TextInput label={t("Reason", "申请理由")} {...form.text("note")} />
    </DialogForm>
  );
}

export function RequestQuota({ team }: { team: string }) {
  return (
    <Opener label={t("Request quota", "申请配额")}>
      <RequestForm team={team} />
    </Opener>
  );
}

function ApprovalForm({ grant }: { grant: Grant }) {
  const form = useForm({ until: "" });
  const cards = amounts(grant.gpus);
  return (
    <DialogForm
      form={form}
      verb={t("Approve", "批准")}
      act={(values) => send("POST", path`/grants/${grant.name}/approve`, filled(values))}
    >
      <p>
        {t(
          `${grant.team} gets ${cards} beside its quota.`,
          `${grant.team} 将在原有配额之外获得 ${cards}。`,
        )}
      </p>
      <TextInput
        label={t("For how long", "使用期限")}
        description={t("Such as 14d. Left empty: as was asked.", "如 14d；留空则按申请的期限。")}
        {...form.text("until")}
      />
    </DialogForm>
  );
}

function Answers({ grant }: { grant: Grant }) {
  const { admin, leads } = useAccount();
  const route = path`/grants/${grant.name}`;
  const what = `${grant.team}: ${amounts(grant.gpus)}`;
  if (admin && grant.state === "requested") {
    return (
      <>
        <Opener small label={t("Approve", "批准")}>
          <ApprovalForm grant={grant} />
        </Opener>
        <Confirm small danger label={t("Deny", "驳回")} act={() => send("POST", `${route}/deny`)}>
          {what}
        </Confirm>
      </>
    );
  }
  return (
    leads(grant.team) && (
      <Confirm small danger label={t("Remove", "撤销")} act={() => send("DELETE", route)}>
        {what}
      </Confirm>
    )
  );
}

export function Grants({ grants, withTeam = false }: { grants: Grant[]; withTeam?: boolean }) {
  return (
    <Table
      label={t("Requests and grants", "申请与授权")}
      rows={grants}
      keyOf={(grant) => grant.kind + grant.name}
      empty={
        <p className="hint">
          {t("None so far. A lead can ask for more cards.", "暂无。团队负责人可以申请更多的卡。")}
        </p>
      }
      columns={[
        withTeam && {
          title: t("Team", "团队"),
          cell: (grant) => <LinkTo in="teams" name={grant.team} />,
        },
        {
          title: t("Cards", "卡"),
          cell: (grant) => (
            <>
              {amounts(grant.gpus)}
              <Aside>{grant.note}</Aside>
            </>
          ),
        },
        !withTeam && { title: t("State", "状态"), cell: (grant) => <State of={grant.state} /> },
        {
          title: t("Until", "截止"),
          cell: (grant) => (grant.until ? moment(grant.until) : t("For good", "长期")),
          minor: true,
        },
        { title: t("By", "发起人"), cell: (grant) => grant.giver ?? grant.asked_by, minor: true },
        { cell: (grant) => <Answers grant={grant} /> },
      ]}
    />
  );
}
