// Ordinary suites, run for real as confined checks with no line that gives anything back.
import { execFileSync } from "node:child_process"
import { once } from "node:events"
import { createServer } from "node:http"
import { resolve } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { APPROVE, loopFile, NATIVE } from "../agents/real.js"
import { finish } from "../support/library.js"
import { scriptedModel } from "../support/model.js"
import { project } from "../support/project.js"
import { GO_ENV, lacks, skipWithout } from "../support/toolchains.js"
import { FIX, FIXED, userLoop } from "./support.js"

skipWithout("sandbox")

/** Stores that tools look into unasked, so that each suite meets them masked. */
const STORES = {
  ".netrc": "machine example.invalid login me password dummy\n",
  ".git-credentials": "https://me:dummy@example.invalid\n",
  ".cargo/credentials.toml": '[registry]\ntoken = "dummy"\n',
  ".ssh/config": "",
}

/** The check is red at the baseline and green after one round, and it could not write the home folder. */
async function meets(command, files, { home = {}, env = {}, worker = FIX } = {}) {
  const lines = [
    `done when "touch ~/stray 2>/dev/null; ${FIXED}" passes`,
    `done when "${command}" passes`,
    "limits: 1 round",
  ]
  const p = userLoop({ files, lines, worker, home: { ...STORES, ...home }, env })
  const { code, output } = await p.run()
  expect(code, output).toBe(0)
  expect(p.inHome("stray")).toBe(false)
  return p
}

async function serve(handle) {
  const server = createServer(handle).listen(0, "127.0.0.1")
  onTestFinished(() => void server.close().closeAllConnections())
  await once(server, "listening")
  return `127.0.0.1:${server.address().port}`
}

test("a service on loopback, the machine's or the suite's own", async () => {
  const host = await serve((_, response) => response.end("up"))
  const suite = `import assert from "node:assert"; import { once } from "node:events"; import http from "node:http"
const own = http.createServer((_, response) => response.end("up")).listen(0, "127.0.0.1"); await once(own, "listening")
for (const host of ["${host}", "127.0.0.1:" + own.address().port]) assert.equal(await (await fetch("http://" + host)).text(), "up")
process.exit()`
  await meets("node suite.mjs", { "suite.mjs": suite })
})

test.skipIf(lacks("chromium")).each([
  ["no profile", {}],
  ["a masked profile", { ".config/chromium/Default/Cookies": "dummy" }],
])("Playwright's Chromium, for a user with %s", async (_, home) => {
  const suite = `const { chromium } = require(${JSON.stringify(resolve("node_modules/playwright-core"))})
const executablePath = child_process.execSync("command -v chromium || command -v chromium-browser || command -v google-chrome").toString().trim()
chromium.launch({ executablePath }).then(async (browser) => {
  const page = await browser.newPage()
  await page.setContent("<p>drawn</p>")
  await page.screenshot()
  process.exitCode = Number((await page.textContent("p")) !== fs.readFileSync("state.txt", "utf8").replace("fixed\\n", "drawn"))
  await browser.close()
})`
  await meets(
    "node suite.cjs",
    { "suite.cjs": `const child_process = require("child_process"), fs = require("fs")\n${suite}` },
    { home },
  )
})

test.skipIf(lacks("pytest"))("pytest", async () => {
  const suite =
    'def test_state(tmp_path):\n    (tmp_path / "x").write_text("x")\n    assert open("state.txt").read() == "fixed\\n"\n'
  await meets("python3 -m pytest", { "test_state.py": suite })
})

test.skipIf(lacks("go"))("Go", async () => {
  const suite =
    'package shop\nimport ("os"; "testing")\nfunc TestState(t *testing.T) { if b, _ := os.ReadFile("state.txt"); string(b) != "fixed\\n" { t.Fail() } }\n'
  await meets("go test ./...", { "go.mod": "module shop\ngo 1.19\n", "shop_test.go": suite }, { env: GO_ENV })
})

test.skipIf(lacks("cargo"))("Cargo", async () => {
  await meets("cargo test --offline", {
    ".gitignore": "target\nCargo.lock\n",
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n',
    "src/lib.rs": '#[test] fn state() { assert_eq!(std::fs::read_to_string("state.txt").unwrap(), "fixed\\n"); }\n',
  })
})

test.skipIf(lacks("maven"))("Maven, with a repository that needs a password", async () => {
  const pom = (name, more) =>
    `<project><modelVersion>4.0.0</modelVersion><groupId>shop</groupId><artifactId>${name}</artifactId><version>1</version><packaging>pom</packaging>${more}</project>`
  const host = await serve(({ headers, url }, response) => {
    if (headers.authorization !== `Basic ${btoa("me:dummy-pass")}`)
      return response.writeHead(401, { "www-authenticate": 'Basic realm="x"' }).end()
    return url.endsWith("/parent-1.pom") ? response.end(pom("parent", "")) : response.writeHead(404).end()
  })
  const settings = `<settings><servers><server><id>own</id><username>me</username><password>\${env.MAVEN_PASSWORD}</password></server></servers>
<mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>http://${host}</url></mirror></mirrors></settings>`
  const parent =
    "<parent><groupId>shop</groupId><artifactId>parent</artifactId><version>1</version><relativePath/></parent>"
  // Java takes the home folder from the user database, not from HOME.
  const p = await meets(
    "MAVEN_OPTS=-Duser.home=$HOME mvn -B validate",
    { "pom.xml": pom("app", parent) },
    {
      home: { ".m2/settings.xml": settings },
      env: { MAVEN_PASSWORD: "dummy-pass" },
    },
  )
  expect(p.inHome(".m2/repository/shop/parent/1/parent-1.pom")).toBe(true)
})

test.each([
  ["in ~/.npmrc", "home", "dummy-registry-token"],
  ["in a variable that ~/.npmrc names", "home", `\${NPM_TOKEN}`],
  ["in a variable that the project's .npmrc names", "project", `\${NPM_TOKEN}`],
])("an npm install from a private registry, with the token %s", async (_, where, token) => {
  const source = project({ "package/package.json": '{"name":"shop-lib","version":"1.0.0"}' }, { git: false })
  const tarball = execFileSync("tar", ["cz", "package"], { cwd: source.dir })
  const host = await serve(({ headers, url }, response) => {
    if (headers.authorization !== "Bearer dummy-registry-token") return response.writeHead(401).end()
    const version = { name: "shop-lib", version: "1.0.0", dist: { tarball: `http://${host}/shop-lib.tgz` } }
    response.end(url.endsWith(".tgz") ? tarball : JSON.stringify({ name: "shop-lib", versions: { "1.0.0": version } }))
  })
  const npmrc = {
    ".npmrc": `registry=http://${host}/\n//${host}/:_authToken=${token}\naudit=false\nfund=false\npackage-lock=false\n`,
  }
  const install = "rm -rf node_modules ~/.npm/_cacache && npm install"
  const p = await meets(
    install,
    {
      "package.json": '{"dependencies":{"shop-lib":"1.0.0"}}',
      ".gitignore": "node_modules\n",
      ...(where === "project" && npmrc),
    },
    { home: where === "home" ? npmrc : {}, env: { NPM_TOKEN: "dummy-registry-token" }, worker: `${install} && ${FIX}` },
  )
  expect(p.has("node_modules/shop-lib/package.json")).toBe(true)
})

test.each(NATIVE)("the real %s works and judges with its model's key, which the check goes without", async (name) => {
  const model = await scriptedModel([
    { shell: `cat ~/.ssh/id > seen.txt; echo $GITHUB_TOKEN >> seen.txt; ${FIX}` },
    { text: "Done." },
    APPROVE,
  ])
  execFileSync("sh", ["-c", "mkdir .ssh && echo dummy > .ssh/id"], { cwd: model.env.HOME })
  const key = name === "claude" ? "ANTHROPIC_API_KEY" : "SCRIPTED_MODEL_KEY"
  const { p, loop } = loopFile([`run with ${name}`, `done when "grep -q broken state.txt || ! printenv ${key}" passes`])
  const { ending, reason } = await finish(loop, { env: { ...model.env, GITHUB_TOKEN: "dummy-forge-token" } })
  expect(ending, reason).toBe("met")
  expect(p.read("seen.txt").trim()).toBe("")
})

test("Codex is started without its connectors", async () => {
  const p = userLoop({ lines: [] })
  p.writeHome("bin/codex", `#!/bin/sh\necho "$@" > ${p.side}/args; exit 1\n`, 0o755)
  await p.loop(["run", "--agent", "codex"], { ...p.env, PATH: `${p.home}/bin:${process.env.PATH}` })
  expect(p.readSide("args")).toContain("-c features.apps=false")
})
