// Playwright and Puppeteer at once, each on its own tabs of the profile.
import assert from "node:assert";
import { chromium } from "playwright-core";
import puppeteer from "puppeteer-core";

const [http, ws, site] = process.argv.slice(2);
const first = await chromium.connectOverCDP(http);
const second = await puppeteer.connect({ browserWSEndpoint: ws });
const [context] = first.contexts();
const pages = { playwright: await context.newPage(), puppeteer: await second.newPage() };
await pages.playwright.route("**/mock", (route) => route.fulfill({ body: "mocked" }));
await Promise.all(
  Object.entries(pages).map(async ([name, page]) => {
    await page.goto(`${site}?${name}`);
    await page.click("button");
    assert.equal(await page.frames()[1].evaluate(() => document.body.textContent), "Framed");
    assert.ok((await page.screenshot()).length > 1000);
  }),
);
assert.equal(await pages.playwright.evaluate(() => fetch("/mock").then((r) => r.text())), "mocked");
const extra = await context.newCDPSession(pages.playwright);
assert.equal((await extra.send("Runtime.evaluate", { expression: "1+1" })).result.value, 2);
await extra.detach();
await context.addCookies([{ name: "by", value: "script", url: site }]);
assert.match(await pages.puppeteer.evaluate(() => document.cookie), /by=script/);
assert.deepEqual([context.pages().length, (await second.pages()).length], [1, 1]);
await Promise.all(Object.values(pages).map((page) => page.close()));
await Promise.all([first.close(), second.close()]);
console.log("done");
