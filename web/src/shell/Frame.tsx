// What is around every page.
import { ActionIcon, Burger, Button, Drawer, Menu } from "@mantine/core";
import { Bell, CircleUser, LogOut, UserCog, WifiOff } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import type { ReactNode } from "react";
import { Link, useLocation, useNavigate } from "react-router";
import { useAccount } from "../api/account";
import { connected, send, sessionKey } from "../api/client";
import { t } from "../lib/language";
import { word } from "../lib/words";
import { useNotices } from "../pages/account/NoticesPage";
import { useFiringAlerts } from "../pages/alerts/AlertsPage";
import { Brand, Switches } from "./Brand";
import { useSections } from "./sections";

export function Connection() {
  return (
    <div role="alert">
      {!connected.use() && (
        <div className="offline">
          <WifiOff size={16} aria-hidden />
          {t(
            "The connection is lost, so what you see may be out of date. Trying again…",
            "连接已断开，当前内容可能已过时。正在重试…",
          )}
        </div>
      )}
    </div>
  );
}

function Navigation({ onGo }: { onGo?: () => void }) {
  const { sections, current } = useSections();
  const firing = useFiringAlerts().length;
  return (
    <nav className="navigation" aria-label={t("Main", "主导航")}>
      {sections.map(({ to, label, icon: Icon }) => (
        <Link key={to} to={to} onClick={onGo} aria-current={to === current?.to && "page"}>
          <Icon size={18} aria-hidden />
          {label}
          {to === "/alerts" && firing > 0 && <span className="count">{firing}</span>}
        </Link>
      ))}
    </nav>
  );
}

function Inbox() {
  const unread = useNotices().data?.items.filter((notice) => !notice.read).length ?? 0;
  const label = unread
    ? t(`Notices: ${unread} new`, `通知：${unread} 条未读`)
    : t("Notices", "通知");
  return (
    <ActionIcon
      component={Link}
      to="/notices"
      variant="subtle"
      color="gray"
      size="lg"
      aria-label={label}
    >
      <Bell size={18} />
      {unread > 0 && <span className="unread" />}
    </ActionIcon>
  );
}

function UserMenu() {
  const { user, role, version } = useAccount();
  const navigate = useNavigate();
  // Without its key the cookie is of no use, so this holds even if the server is away.
  const forget = () => {
    sessionKey.set(null);
    void navigate("/");
  };
  return (
    <Menu position="bottom-end" width={220} withinPortal={false}>
      <Menu.Target>
        <Button
          variant="subtle"
          color="gray"
          maw={150}
          px="xs"
          leftSection={<CircleUser size={18} />}
        >
          {user}
        </Button>
      </Menu.Target>
      <Menu.Dropdown>
        <Menu.Label>
          {word(role)} · gpuyard {version}
        </Menu.Label>
        <Menu.Item component={Link} to="/account" leftSection={<UserCog size={16} />}>
          {t("Account", "账户")}
        </Menu.Item>
        <Menu.Item
          onClick={() => void send("DELETE", "/session").then(forget, forget)}
          leftSection={<LogOut size={16} />}
        >
          {t("Sign out", "退出登录")}
        </Menu.Item>
      </Menu.Dropdown>
    </Menu>
  );
}

export function Frame({ children }: { children: ReactNode }) {
  const [menuOpen, setMenuOpen] = useState(false);
  const main = useRef<HTMLElement>(null);
  const { pathname } = useLocation();
  const shown = useRef(pathname);
  useEffect(() => {
    if (shown.current === pathname) return;
    shown.current = pathname;
    scrollTo(0, 0);
    // The link that led here has gone with its page.
    if (document.activeElement === document.body) main.current?.focus({ preventScroll: true });
  }, [pathname]);

  return (
    <div className="frame">
      <header className="top">
        <button className="skip" onClick={() => main.current?.focus()}>
          {t("Skip to the content", "跳到正文")}
        </button>
        <Burger
          className="narrow-only"
          size="sm"
          onClick={() => setMenuOpen(true)}
          aria-label={t("Menu", "菜单")}
        />
        <Brand />
        <Switches />
        <Inbox />
        <UserMenu />
      </header>
      <div className="side">
        <Navigation />
      </div>
      <Drawer
        opened={menuOpen}
        onClose={() => setMenuOpen(false)}
        size={260}
        title={t("Menu", "菜单")}
        closeButtonProps={{ "aria-label": t("Close", "关闭") }}
      >
        <Navigation onGo={() => setMenuOpen(false)} />
      </Drawer>
      <main ref={main} tabIndex={-1}>
        <Connection />
        {children}
      </main>
    </div>
  );
}
