import { TextInput } from "@mantine/core";
import { useAccount } from "../../api/account";
import { ApiError, send } from "../../api/client";
import { t } from "../../lib/language";
import { DialogForm, Opener } from "../../ui/dialogs";
import { useForm } from "../../ui/form";
import { Notice } from "../../ui/Notice";

function PasswordForm() {
  const { user, must_give_password: asksCurrent } = useAccount();
  const form = useForm({ current: "", password: "", again: "" });
  const set = ({ again, ...change }: typeof form.values) => {
    if (again !== change.password)
      throw new ApiError(400, t("The two differ.", "两次输入不一致。"), "again");
    return send("PUT", "/password", change);
  };
  const done = (
    <Notice tone="good">
      {t(`From now on, sign in as ${user} with it.`, `今后可使用用户名 ${user} 和此密码登录。`)}
    </Notice>
  );
  return (
    <DialogForm form={form} verb={t("Save", "保存")} act={set} outcome={() => done}>
      {/* For a password manager. */}
      <input hidden readOnly autoComplete="username" value={user} />
      {asksCurrent && (
        <TextInput
          label={t("Current password", "当前密码")}
          type="password"
          autoComplete="current-password"
          {...form.text("current")}
        />
      )}
      <TextInput
        label={t("New password", "新密码")}
        description={t(
          "Ten characters or more. You are signed out everywhere else.",
          "至少 10 个字符。其他设备上的登录将失效。",
        )}
        type="password"
        autoComplete="new-password"
        {...form.text("password")}
      />
      <TextInput
        label={t("Once more", "再次输入")}
        type="password"
        autoComplete="new-password"
        {...form.text("again")}
      />
    </DialogForm>
  );
}

export function SetPassword() {
  const { has_password: has } = useAccount();
  return (
    <Opener
      label={has ? t("Change the password", "修改密码") : t("Set a password", "设置密码")}
      variant={has ? "default" : "filled"}
    >
      <PasswordForm />
    </Opener>
  );
}
