import { createTheme, MantineProvider } from "@mantine/core";
import { QueryClientProvider } from "@tanstack/react-query";
import { useEffect } from "react";
import { HashRouter, Route, Routes } from "react-router";
import { AccountContext } from "../api/account";
import type { Account } from "../api/account";
import { sessionKey } from "../api/client";
import { queries, useRecord } from "../api/live";
import { chosenLanguage, t } from "../lib/language";
import { Waiting } from "../ui/page";
import { Connection, Frame } from "./Frame";
import { Pages } from "./Pages";
import { OpenLink, SignIn } from "./SignIn";

// Colours and fonts are in styles/theme.css, since the content policy takes no styles made here.
const theme = createTheme({
  respectReducedMotion: true,
  components: {
    InputWrapper: {
      defaultProps: { inputWrapperOrder: ["label", "input", "error", "description"] },
    },
    Modal: { defaultProps: { transitionProps: { duration: 0 } } },
    Menu: {
      defaultProps: { transitionProps: { duration: 0 }, withInitialFocusPlaceholder: false },
    },
  },
});

function SignedIn() {
  // This is also what notices that the server has gone, and that it is back.
  const { data: account } = useRecord<Account>("/account");
  if (!account) {
    return (
      <>
        <Connection />
        <Waiting />
      </>
    );
  }
  return (
    <AccountContext value={account}>
      <Frame>
        <Pages />
      </Frame>
    </AccountContext>
  );
}

export function App() {
  const key = sessionKey.use();
  const chosen = chosenLanguage.use();
  useEffect(() => {
    document.documentElement.lang = t("en", "zh-CN");
  }, [chosen]);
  return (
    <MantineProvider
      theme={theme}
      defaultColorScheme="auto"
      withCssVariables={false}
      withGlobalClasses={false}
    >
      <QueryClientProvider client={queries}>
        <HashRouter>
          <Routes>
            <Route path="/link/:secret" element={<OpenLink />} />
            <Route path="*" element={key ? <SignedIn key={key} /> : <SignIn />} />
          </Routes>
        </HashRouter>
      </QueryClientProvider>
    </MantineProvider>
  );
}
