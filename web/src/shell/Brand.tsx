// What the top of the page has, whether anybody is signed in or not.
import { ActionIcon, Button, useComputedColorScheme, useMantineColorScheme } from "@mantine/core";
import { Moon, Sun } from "lucide-react";
import { chosenLanguage, t } from "../lib/language";
import logo from "../logo.svg";

export function Brand() {
  return (
    <span className="brand">
      <img src={logo} alt="" width={24} height={24} />
      <span>gpuyard</span>
    </span>
  );
}

export function Switches() {
  const { setColorScheme } = useMantineColorScheme({ keepTransitions: true });
  const dark = useComputedColorScheme() === "dark";
  return (
    <>
      <Button
        variant="subtle"
        color="gray"
        px="xs"
        lang={t("zh-CN", "en")}
        onClick={() => chosenLanguage.set(t("zh", "en"))}
      >
        {t("中文", "English")}
      </Button>
      <ActionIcon
        variant="subtle"
        color="gray"
        size="lg"
        aria-label={dark ? t("Light colours", "浅色模式") : t("Dark colours", "深色模式")}
        onClick={() => setColorScheme(dark ? "light" : "dark")}
      >
        {dark ? <Sun size={18} /> : <Moon size={18} />}
      </ActionIcon>
    </>
  );
}
