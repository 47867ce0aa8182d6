import assert from "node:assert/strict";
import puppeteer from "puppeteer-core";

const [endpoint, site] = process.argv.slice(2);
const browser = await puppeteer.connect({ browserWSEndpoint: endpoint });
const page = await browser.newPage();
await page.goto(`${site}?puppeteer`);
assert.match(await page.evaluate("document.cookie"), /session=1/);
await page.setCookie({ name: "own", value: "1" });
await page.deleteCookie({ name: "own" });
await assert.rejects(page.deleteCookie({ name: "session" }), /not yours/);
await (await page.waitForFrame((frame) => frame.url().includes("framed"))).locator("input").fill("framed");
await page.click("button");
const [popup] = await Promise.all([new Promise((resolve) => page.once("popup", resolve)), page.click("a")]);
await popup.waitForSelector("input");
assert.ok((await page.screenshot()).length > 1000);
assert.equal((await browser.pages()).length, 2);
await popup.close();
await browser.close();
