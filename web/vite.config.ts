import { defineConfig } from "vite";

export default defineConfig({
  build: {
    assetsInlineLimit: 0, // the content policy takes no data: URLs
    modulePreload: { polyfill: false },
    reportCompressedSize: false,
    chunkSizeWarningLimit: 1000,
    rollupOptions: {
      // Libraries mark files "use client", which means nothing here.
      onwarn: (warning, warn) => warning.code === "MODULE_LEVEL_DIRECTIVE" || warn(warning),
    },
  },
  // `npm run dev` serves the sources, and passes the rest on to the pool at GPUYARD_URL.
  server: {
    proxy: {
      "^/(api|v1)/": {
        target: process.env.GPUYARD_URL ?? "https://127.0.0.1:7470",
        secure: false,
        ws: true,
      },
    },
  },
});
