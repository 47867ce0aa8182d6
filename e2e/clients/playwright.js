import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { chromium } from "playwright-core";

const [endpoint, site] = process.argv.slice(2);
const browser = await chromium.connectOverCDP(endpoint);
const [context] = browser.contexts();
const page = await context.newPage();
await page.route("**/mocked", (route) => route.fulfill({ body: "mock" }));
await page.goto(`${site}?playwright`);
assert.match(await page.evaluate("document.cookie"), /session=1/);
assert.equal(await page.evaluate("fetch('/mocked').then(r => r.text())"), "mock");
assert.equal(
  (await page.workers()[0]?.evaluate("6 * 7")) ?? (await (await page.waitForEvent("worker")).evaluate("6 * 7")),
  42,
);
await page.setViewportSize({ width: 800, height: 600 });
await page.bringToFront();
await page.frameLocator("iframe").getByRole("textbox").fill("framed");
await page.getByRole("button", { name: "Report" }).click();
const [popup] = await Promise.all([page.waitForEvent("popup"), page.getByText("Popup").click()]);
await popup.waitForURL(/framed/);
const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Save").click()]);
assert.equal(readFileSync(await download.path(), "utf8"), "content");
assert.ok((await page.screenshot()).length > 1000);
assert.equal(context.pages().length, 2);
const [stray] = await Promise.all([
  context.waitForEvent("page"),
  page.getByText("Plain").click({ modifiers: ["ControlOrMeta"] }),
]);
await stray.waitForURL(/plain/);
await assert.rejects(context.clearCookies(), /others share/);

const own = await browser.newContext();
const blank = await own.newPage();
await blank.goto(site);
assert.equal(await blank.evaluate("document.cookie"), "");
await own.clearCookies();
await own.close();
await browser.close();
