import "@mantine/core/styles.css";
import "../styles/theme.css";
import "../styles/layout.css";
import "../styles/parts.css";

import { setNonce } from "get-nonce";
import { createRoot } from "react-dom/client";
import { styleNonce } from "../lib/nonce";
import { App } from "./App";

setNonce(styleNonce);
createRoot(document.getElementById("root")!).render(<App />);
