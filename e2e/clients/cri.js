import assert from "node:assert/strict";
import CDP from "chrome-remote-interface";

const [endpoint, site] = process.argv.slice(2);
const { hostname: host, port, pathname } = new URL(endpoint);
// It builds its HTTP paths itself, and passes socket paths through here too.
const options = { host, port, alterPath: (path) => (path.startsWith("/json") ? pathname + path : path) };
const client = await CDP(options);
await client.Page.enable();
await Promise.all([client.Page.loadEventFired(), client.Page.navigate({ url: `${site}?cri` })]);
const { result } = await client.Runtime.evaluate({
  expression: "document.querySelector('button').click(), document.cookie",
});
assert.match(result.value, /session=1/);
const made = await CDP.New({ ...options, url: `${site}?second` });
assert.ok((await CDP.List(options)).some(({ id }) => id === made.id));
await CDP.Activate({ ...options, id: made.id });
const second = await CDP({ ...options, target: made });
await Promise.all([
  new Promise((resolve) => second.once("disconnect", resolve)),
  CDP.Close({ ...options, id: made.id }),
]);
await client.close();
