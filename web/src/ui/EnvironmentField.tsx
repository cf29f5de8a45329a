import { NativeSelect } from "@mantine/core";
import type { NativeSelectProps } from "@mantine/core";
import { useNames } from "../api/documents";
import { t } from "../lib/language";

/** For a job or a service. There is none to see in a pool that has no environments. */
export function EnvironmentField(props: NativeSelectProps) {
  const names = useNames("Environment");
  if (names.length === 0) return null;
  const none = { value: "", label: t("None", "不使用") };
  return <NativeSelect label={t("Environment", "运行环境")} data={[none, ...names]} {...props} />;
}
