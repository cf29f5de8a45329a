import { TextInput } from "@mantine/core";
import { Plus } from "lucide-react";
import { path } from "../../api/client";
import { saveDocument } from "../../api/documents";
import { useRecord } from "../../api/live";
import { t } from "../../lib/language";
import { pairsIn, pairsText, unlessEmpty } from "../../lib/typed";
import { DialogForm, Opener } from "../../ui/dialogs";
import { useForm } from "../../ui/form";
import { Loaded } from "../../ui/page";

interface TeamDocument {
  name: string;
  quota?: Record<string, number>;
  limit?: Record<string, number>;
  max_time?: string;
  idle_warn?: string;
}

function TeamForm({ team }: { team?: TeamDocument }) {
  const form = useForm({
    name: team?.name ?? "",
    quota: pairsText(team?.quota),
    limit: pairsText(team?.limit),
    max_time: team?.max_time ?? "",
    idle_warn: team?.idle_warn ?? "",
  });
  const save = (values: typeof form.values) =>
    saveDocument("Team", team?.name, {
      name: values.name.trim(),
      quota: pairsIn(values.quota, "quota"),
      limit: pairsIn(values.limit, "limit"),
      max_time: unlessEmpty(values.max_time),
      idle_warn: unlessEmpty(values.idle_warn),
    });
  return (
    <DialogForm form={form} verb={t("Save", "保存")} act={save}>
      {!team && <TextInput label={t("Name", "名称")} data-autofocus {...form.text("name")} />}
      <TextInput
        label={t("Quota", "配额")}
        description={t(
          "Guaranteed, and lent while idle. As in A100: 8, RTX4090: 4",
          "有保障，闲置时借出。如 A100: 8, RTX4090: 4",
        )}
        {...form.text("quota")}
      />
      <TextInput
        label={t("Limit", "上限")}
        description={t(
          "The most that it may hold, with what it borrows. As in *: 24",
          "含借入在内最多可占用的卡。如 *: 24",
        )}
        {...form.text("limit")}
      />
      <div className="fields">
        <TextInput
          label={t("Longest job", "作业最长时间")}
          placeholder="7d"
          {...form.text("max_time")}
        />
        <TextInput
          label={t("Warn of idle cards after", "卡闲置多久后提醒")}
          placeholder="1h"
          {...form.text("idle_warn")}
        />
      </div>
    </DialogForm>
  );
}

function StoredTeamForm({ name }: { name: string }) {
  const stored = useRecord<TeamDocument>(path`/documents/Team/${name}`);
  return (
    <Loaded of={stored}>{(team) => <TeamForm key={JSON.stringify(team)} team={team} />}</Loaded>
  );
}

/** Without a name, it makes a new team. */
export function EditTeam({ name }: { name?: string }) {
  return name ? (
    <Opener label={t("Edit team", "编辑团队")} variant="default">
      <StoredTeamForm name={name} />
    </Opener>
  ) : (
    <Opener label={t("New team", "新建团队")} leftSection={<Plus size={16} />}>
      <TeamForm />
    </Opener>
  );
}
