// Times the pages of the pool that bench/large_pool.py has filled. bench/console starts it.
/* global console, document, performance, requestAnimationFrame */
import { chromium } from "@playwright/test";
import { execFileSync } from "node:child_process";
import process from "node:process";

const given = JSON.parse(process.argv[2]);
const loads = 5;
const targetMs = 1000;
const slowFrameMs = 34; // two frames
const mostSlowFrames = 0.05;

// Each address, and what only a page that has its data shows.
const rows = "main tbody tr";
const pagesOf = {
  admin: {
    "": ".dense path",
    jobs: rows,
    "jobs?state=failed": ".empty",
    "jobs?name=job-7999": rows,
    [`jobs/${given.waiting}`]: rows,
    [`jobs/${given.writer}/log`]: ".log-line",
    submit: rows,
    teams: rows,
    "teams/team-7": rows,
    nodes: rows,
    "nodes/stand-in-500": rows,
    inventory: "main .panel",
    planner: "textarea",
    services: ".empty",
    usage: rows,
    alerts: "main .panel",
    users: rows,
    prices: rows,
    policies: rows,
    notices: "main .panel",
    account: "main form",
  },
  "user-14": { "": ".dense path", jobs: rows, usage: rows },
  newcomer: { jobs: "main .panel" },
};

const browser = await chromium.launch({ executablePath: given.chromium });
let missed = false;

function report(title, figures, holds) {
  missed ||= !holds;
  console.log(title.padEnd(44), figures, holds ? "" : " MISSED");
}

async function signIn(user) {
  const link = execFileSync(given.program, ["console", "--user", user, "--json"]);
  const context = await browser.newContext({
    ignoreHTTPSErrors: true,
    viewport: { width: 1360, height: 860 },
  });
  const page = await context.newPage();
  await page.goto(JSON.parse(link).url);
  await page.getByRole("button", { name: "Continue" }).click();
  await page.locator(".frame").waitFor();
  return page;
}

/** In the page's own time: when a frame has been drawn with nothing still loading. */
function readyAt(page, mark) {
  return page.evaluate(async (mark) => {
    const frame = () => new Promise(requestAnimationFrame);
    const ready = () => document.querySelector(mark) && !document.querySelector(".waiting");
    while (!ready() && performance.now() < 30_000) await frame();
    await frame();
    await frame();
    return Math.round(performance.now());
  }, mark);
}

/** From nothing: the browser starts a process for it, and has no file cached. */
async function loadMs(page, address, mark) {
  const { origin } = new globalThis.URL(page.url());
  await page.goto("about:blank");
  await page.goto(`${origin}/#/${address}`, { waitUntil: "commit" });
  return readyAt(page, mark);
}

/** By a link, from a console that has just been opened on a page that reads nothing. */
async function followMs(page, address, mark) {
  await loadMs(page, "nowhere", ".empty");
  const began = await page.evaluate((address) => {
    globalThis.location.hash = `#/${address}`;
    return Math.round(performance.now());
  }, address);
  await page.waitForFunction(() => !document.title.startsWith("No such page"));
  return (await readyAt(page, mark)) - began;
}

/** Scrolls for 300 frames. Gives each one's time, and in how many a line had yet to come. */
function scroll(page, pixels) {
  return page.evaluate(async (pixels) => {
    const log = document.querySelector(".log");
    const times = [];
    let gaps = 0;
    for (let last = await new Promise(requestAnimationFrame); times.length < 300;) {
      log.scrollTop += pixels;
      const now = await new Promise(requestAnimationFrame);
      times.push(now - last);
      last = now;
      gaps += [...log.querySelectorAll(".log-line")].some((line) => !line.textContent);
    }
    return { times: times.sort((one, other) => one - other), gaps };
  }, pixels);
}

/** Until the line at the top is the one that its number says. */
function jumpMs(page, share) {
  return page.evaluate(async (share) => {
    const log = document.querySelector(".log");
    const began = performance.now();
    log.scrollTop = share * log.scrollHeight;
    for (let right = false; !right && performance.now() < began + 30_000;) {
      await new Promise(requestAnimationFrame);
      const line = log.querySelector(".log-line");
      const number = Number(line.firstChild.dataset.number);
      right =
        Math.abs(number / 1e6 - share) < 0.001 && Number(line.textContent.split(" ")[1]) === number;
    }
    return Math.round(performance.now() - began);
  }, share);
}

console.log(`${"ms, median and slowest".padEnd(44)}   from nothing       by a link`);
for (const [user, pages] of Object.entries(pagesOf)) {
  const page = await signIn(user);
  for (const [address, mark] of Object.entries(pages)) {
    const figures = [];
    for (const time of [loadMs, followMs]) {
      const times = [];
      while (times.length < loads) times.push(await time(page, address, mark));
      times.sort((one, other) => one - other);
      figures.push(times[loads >> 1], times.at(-1));
    }
    const columns = figures.map((ms) => String(ms).padStart(6)).join("  ");
    report(`${user}: /${address}`, columns, Math.max(...figures) < targetMs);
  }
  await page.context().close();
}

const page = await signIn("admin");
await loadMs(page, `jobs/${given.writer}/log`, ".log-line");
const jumps = [];
for (const share of [0.1, 0.9, 0.3, 0.7, 0.5]) jumps.push(await jumpMs(page, share));
report("log: slowest jump, ms", Math.max(...jumps), Math.max(...jumps) < targetMs);
for (const pixels of [40, -200]) {
  const { times, gaps } = await scroll(page, pixels);
  const slow = times.filter((ms) => ms > slowFrameMs).length;
  const figures = `median ${times[150].toFixed(1)} ms, ${slow} of 300 over ${slowFrameMs} ms, ${gaps} with a gap`;
  report(
    `log: frames at ${Math.abs(pixels)} pixels each`,
    figures,
    slow + gaps <= mostSlowFrames * 300,
  );
}
await browser.close();
process.exitCode = missed ? 1 : 0;
