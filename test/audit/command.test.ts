import { spawnSync } from "node:child_process"
import { copyFileSync, cpSync, mkdirSync, readdirSync, symlinkSync } from "node:fs"
import { dirname, resolve } from "node:path"
import { audit } from "untilmet"
import { afterAll, describe, expect, test } from "vitest"
import { project, until } from "../support/project.js"
import { skipWithout } from "../support/toolchains.js"
import { CLEAN, FAULTY, page, site } from "./pages.js"

skipWithout("chromium")

const web = await site({
  "/": CLEAN,
  "/faulty": FAULTY,
  "/blank": page("<script>missing()</script>").replace("<h1>Orders</h1>", ""),
  "/broken": (_, response) => response.writeHead(500).end(CLEAN),
  "/json": (_, response) => response.setHeader("content-type", "application/json").end("{}"),
  "/leaves": page(`<script>location.replace("/gone")</script>`),
  "/silent": () => {},
  "/loud": page(
    `${`<div class="row"><button style="min-height: 0">\u001b[2J\u009b31m\u202eGo</button></div>`.repeat(300)}
    <script>throw new Error("one\\nPassed: 1 view")</script>`,
  ),
})
afterAll(web.close)

const PHONE = ["--widths", "360", "--inputs", "touch", "--schemes", "light"]
const folder = (files = {}) => project(files, { git: false, name: "my äpp's" })
const lastLine = (text: string) => text.trimEnd().split("\n").at(-1)

async function freePort() {
  const { port, close } = await site({})
  await close()
  return port
}

describe("the report", () => {
  test("exits 4 over a limit, and names elements and views", async () => {
    const flags = ["--widths=360,768", "--inputs=touch", "--max-font-sizes=7", "--max-cut-off=unlimited"]
    const { code, stdout } = await folder().loop(["audit", `${web.url}/faulty`, ...flags, "--max-repeated-values=0"])
    expect(stdout).toMatch(/axe color-contrast on \S+faulty \(dark\)\n {2}#dim-in-dark "Dim in the dark": .*contrast/)
    expect(stdout).toMatch(/overflow on \S+ \(360 px\)\n {2}#wide /)
    expect(stdout).toMatch(/^Screenshots are in .*untilmet-audit-/)
    expect(lastLine(stdout)).toBe("Over the limit: axe, small-controls, repeated-values, overflow (4 views of 1 page).")
    expect(code).toBe(4)
  })

  test("--print ends with one number and exits 0; the rest is bounded and cannot steer a terminal", async () => {
    const { code, output } = await folder().loop(["audit", `${web.url}/loud`, ...PHONE, "--print", "small-controls"])
    expect([code, lastLine(output)]).toEqual([0, "300"])
    expect(output).toContain("… and 295 more")
    expect(output).toContain("threw an error: one Passed: 1 view")
    expect(output.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u)
  })

  test("error pages, blank pages and dead ports are no pass, and hide no other page", async () => {
    const urls = ["missing", "broken", "json", "blank", "leaves", ""].map((path) => `${web.url}/${path}`)
    const dead = `127.0.0.1:${await freePort()}/?token=hunter2`
    const { code, stdout } = await folder().loop(["audit", dead, ...urls, ...PHONE, "--json", "--no-screenshots"])
    const report = JSON.parse(stdout)
    expect(report.failures.map((failure) => failure.reason)).toEqual([
      expect.stringContaining("ERR_CONNECTION_REFUSED"),
      "The server answered HTTP 404.",
      "The server answered HTTP 500.",
      "The answer is application/json, not a web page.",
      expect.stringMatching(/blank.*missing is not defined/),
      "The server answered HTTP 404.",
    ])
    expect([code, report.outcome, report.views.length]).toEqual([1, "could-not-audit", 1])
    expect(stdout).not.toContain("hunter2")
  })

  test("--print gives no number for a page that never answers", async () => {
    const args = ["audit", `${web.url}/silent`, "--inputs=pointer", "--timeout=1s", "--print=axe"]
    const { code, stdout } = await folder().loop(args)
    expect(code).toBe(1)
    expect(lastLine(stdout)).toMatch(/^Could not audit .*Gave up after 1s/)
  })
})

test("screenshots replace those of earlier audits, and no other file", async () => {
  const app = folder({ "shots/design-360-touch-light.png": "mine", "shots/notes.txt": "mine", "Site map.html": CLEAN })
  const options = { cwd: app.dir, out: "shots", widths: [360], inputs: ["touch"], schemes: ["light"] }
  await audit({ ...options, urls: [`${web.url}/?token=abc`, "Site map.html"] })
  const kept = ["before-360-touch-light.png", "design-360-touch-light.png", "notes.txt"]
  copyFileSync(app.path("shots/home-360-touch-light.png"), app.path(`shots/${kept[0]}`))
  expect(readdirSync(app.path("shots"))).toContain("site-map-360-touch-light.png")

  app.write("design.html", CLEAN)
  await expect(audit({ ...options, urls: [web.url, "design.html"] })).rejects.toThrow(/design-360.* is in the way/)
  expect(readdirSync(app.path("shots")).sort()).toEqual([...kept, "home-360-touch-light.png"].sort())
  expect(app.read(`shots/${kept[1]}`)).toBe("mine")
})

describe("--serve", () => {
  const SERVER = `const { readFileSync, writeFileSync } = require("node:fs")
    const [port, mode] = process.argv.slice(2)
    process.on("SIGINT", () => {})
    let probes = 0
    require("node:http").createServer((request, response) => {
      if (probes++ < 2) return response.writeHead(503).end()
      if (request.method === "GET") writeFileSync("pid", String(process.pid))
      if (request.method === "GET" && mode === "dies") process.exit(3)
      if (request.method === "GET" && mode === "hangs") return
      response.setHeader("content-type", "text/html").end(readFileSync("index.html"))
    }).listen(port, "127.0.0.1")`

  async function serving(mode = "", ...flags: string[]) {
    const [app, port] = [folder({ "server.cjs": SERVER, "index.html": CLEAN }), await freePort()]
    const args = ["audit", `127.0.0.1:${port}`, ...PHONE, "--serve", `node server.cjs ${port} ${mode} & wait $!`]
    const answers = () => fetch(`http://127.0.0.1:${port}`, { method: "HEAD" }).then(Boolean, () => false)
    return { app, answers, ...app.start([...args, ...flags]) }
  }

  test("starts the app, waits until it is ready, and stops its descendants", async () => {
    const { ended, answers } = await serving("", "--wait-for", "main h1")
    const { code, stdout } = await ended
    expect([code, lastLine(stdout)]).toEqual([0, "Passed: 1 view of 1 page."])
    expect(await answers()).toBe(false)
  })

  test("stops it on Ctrl-C", async () => {
    const { app, child, ended, answers } = await serving("hangs")
    await until(() => app.has("pid"))
    child.kill("SIGINT")
    expect((await ended).code).toBe(130)
    expect(await answers()).toBe(false)
  })

  test("says so when the app dies during the audit", async () => {
    const { code, output } = await (await serving("dies")).ended
    expect(output).toMatch(/ended \(exit code 3\)|Could not audit/)
    expect(code).toBe(1)
  })

  test.each([
    ["echo no config >&2; exit 2", /ended \(exit code 2\).*\nno config/, "60s"],
    ["sleep 600", /did not answer at http:\/\/127.0.0.1:\d+ within 300ms/, "300ms"],
  ])("fails clearly for `%s`", async (command, message, timeout) => {
    const args = ["audit", `127.0.0.1:${await freePort()}`, "--serve", command, "--timeout", timeout]
    const { code, stderr } = await folder().loop(args)
    expect(stderr).toMatch(message)
    expect(code).toBe(1)
  })

  test("does not start the app when its port already answers", async () => {
    const app = folder()
    const attempt = audit({ urls: [web.url], serve: "touch started", cwd: app.dir })
    await expect(attempt).rejects.toMatchObject({ code: "audit-port-busy" })
    expect(app.has("started")).toBe(false)
  })
})

describe("a bad set-up", () => {
  test.each([
    ["--print overflw", 'Did you mean "overflow"?'],
    ["--print axe --max-axe 1", "--max-axe would do nothing"],
    ["--print axe --json", "both decide the last line"],
    ["--print small-controls --inputs pointer", "only in touch views"],
    ["--max-small-controls 0 --inputs pointer", "only in touch views"],
    ["--max-axe many", '"many" is not a value for --max-axe'],
    ["--widths 36", "36 is not a usable width"],
    ["--timeout soon", "is no duration"],
    ["--out shots --no-screenshots", "contradict"],
    ["index.htlm", "neither a web address nor a file"],
  ])("%s is refused", async (flags, message) => {
    const { code, stderr } = await folder().loop(["audit", web.url, ...flags.split(" ")])
    expect(stderr).toContain(message)
    expect(code).toBe(1)
  })

  test.each([
    [{ width: [360] }, 'Did you mean "widths"?'],
    [{ limits: { axes: 1 } }, 'Did you mean "axe"?'],
    [{ schemes: [] }, "No scheme"],
    [{ env: { UNTILMET_BROWSER: "./chrome" } }, "named by UNTILMET_BROWSER, is not a program"],
    [{ browser: "false", inputs: ["touch"] }, "did not start as a browser"],
    [{ waitFor: "main >", inputs: ["touch"] }, "is not a CSS selector"],
  ])("%j is refused", async (options, message) => {
    await expect(audit({ urls: [web.url], ...options })).rejects.toThrow(message)
  })

  test("Playwright is asked for when it is missing, and found in the user's project", () => {
    const [installed, app] = [folder({ "package.json": '{"type": "module"}' }), folder()]
    const link = (name: string, path: string) => {
      mkdirSync(dirname(path), { recursive: true })
      symlinkSync(resolve("node_modules", name), path)
    }
    cpSync("dist", installed.path("dist"), { recursive: true })
    link("fs-native-extensions", installed.path("node_modules/fs-native-extensions"))
    const args = [installed.path("dist/loop.cjs"), "audit", web.url, "--browser", "./none"]
    const complaint = () => spawnSync(process.execPath, args, { cwd: app.dir, encoding: "utf8" }).stderr
    expect(complaint()).toContain("npm install -D playwright-core")
    link("playwright-core", app.path("node_modules/playwright-core"))
    expect(complaint()).toContain('The browser "./none"')
  })
})
