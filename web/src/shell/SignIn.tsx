import { Button, Stack, TextInput } from "@mantine/core";
import { useEffect } from "react";
import type { ReactNode } from "react";
import { Link, useNavigate, useParams } from "react-router";
import { ApiError, send, sessionKey } from "../api/client";
import { t } from "../lib/language";
import { useForm } from "../ui/form";
import { Brand, Switches } from "./Brand";

async function signIn(proof: object): Promise<void> {
  try {
    sessionKey.set((await send<{ key: string }>("POST", "/session", proof)).key);
  } catch (error) {
    const wrong = error instanceof ApiError && error.status === 401 && "password" in proof;
    throw wrong ? new ApiError(401, error.message, "password") : error;
  }
}

function Door({ children }: { children: ReactNode }) {
  useEffect(() => {
    document.title = `${t("Sign in", "登录")} · gpuyard`;
  }, []);
  return (
    <>
      <header className="top">
        <Brand />
        <Switches />
      </header>
      <main className="door panel">
        <h1>{t("Sign in to the pool", "登录算力池")}</h1>
        {children}
      </main>
    </>
  );
}

export function SignIn() {
  const form = useForm({ user: "", password: "" });
  return (
    <Door>
      <form onSubmit={form.submit(signIn)}>
        <Stack>
          <TextInput
            label={t("User name", "用户名")}
            autoComplete="username"
            autoCapitalize="none"
            autoFocus
            {...form.text("user")}
          />
          <TextInput
            label={t("Password", "密码")}
            type="password"
            autoComplete="current-password"
            {...form.text("password")}
          />
          {form.problem}
          <Button type="submit" loading={form.busy}>
            {t("Sign in", "登录")}
          </Button>
        </Stack>
      </form>
      <p className="hint">
        {t(
          "No password, or forgotten it? Ask an admin for a link, or run ",
          "没有密码或忘记密码？请向管理员索取登录链接，或运行 ",
        )}
        <code>gpuyard console</code>
        {t(".", "。")}
      </p>
    </Door>
  );
}

/** It waits for a click, so that a mail scanner which opens the link does not use it up. */
export function OpenLink() {
  const { secret } = useParams();
  const navigate = useNavigate();
  const form = useForm({});
  const open = async () => {
    await signIn({ link: secret });
    await navigate("/", { replace: true });
  };
  return (
    <Door>
      <form onSubmit={form.submit(open)}>
        <Stack>
          <p>
            {t(
              "This link signs you in, and works only once.",
              "此链接可用于登录，且仅能使用一次。",
            )}
          </p>
          {form.problem}
          <Button type="submit" loading={form.busy} autoFocus>
            {t("Continue", "继续")}
          </Button>
        </Stack>
      </form>
      <Link to="/">{t("Use a password instead", "改用密码登录")}</Link>
    </Door>
  );
}
