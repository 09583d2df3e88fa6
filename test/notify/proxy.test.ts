import { execFileSync } from "node:child_process"
import { once } from "node:events"
import { createServer } from "node:http"
import { createServer as createSecureServer } from "node:https"
import { text } from "node:stream/consumers"
import { expect, onTestFinished, test } from "vitest"
import { project } from "../support/project.js"
import { skipWithout } from "../support/toolchains.js"

skipWithout("openssl")

test("an https webhook is reached through HTTPS_PROXY, with its certificate checked", async () => {
  const keys = project({}, { git: false })
  const make =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=hooks.invalid"
  execFileSync("openssl", [...make.split(" "), "-addext", "subjectAltName=DNS:hooks.invalid"], {
    cwd: keys.dir,
    stdio: "ignore",
  })
  const posts = []
  const hook = createSecureServer({ key: keys.read("key"), cert: keys.read("cert") }, async (request, response) => {
    posts.push([request.headers.host, request.url, JSON.parse(await text(request)).outcome])
    response.end()
  })
  const tunnels = new Set()
  const proxy = createServer().on("connect", ({ url }, socket) => {
    tunnels.add(url)
    socket.write("HTTP/1.1 200 OK\r\n\r\n")
    hook.emit("connection", socket)
  })
  await once(proxy.listen(0, "127.0.0.1"), "listening")
  onTestFinished(() => void proxy.close())

  const p = project({
    "a.loop": `run with the command "true"
notify: the webhook "https://hooks.invalid/ours"
notify: the webhook "https://other.invalid/forged"
loop "A":
  goal: Nothing
  done when "true" passes
`,
  })
  const HTTPS_PROXY = `http://127.0.0.1:${proxy.address().port}`
  const env = { HTTPS_PROXY, https_proxy: "", NO_PROXY: "", no_proxy: "", NODE_EXTRA_CA_CERTS: keys.path("cert") }
  const { output } = await p.loop(["run"], env)
  expect([...tunnels].sort()).toEqual(["hooks.invalid:443", "other.invalid:443"])
  expect(posts).toEqual([["hooks.invalid", "/ours", "met"]])
  expect(output).toContain("ERR_TLS_CERT_ALTNAME_INVALID")
})
