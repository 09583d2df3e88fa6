import { once } from "node:events"
import { createServer } from "node:http"
import { connect } from "node:net"
import { afterAll, describe, expect, test } from "vitest"
import { createSpawn } from "../../src/process/spawn.js"
import { mayReach, parseHost } from "../../src/workspace/sandbox/hosts.js"
import { confinedSpawn, detectSandbox, limitedSpawn, verifyLimits } from "../../src/workspace/sandbox.js"
import { scratch, sh } from "../process/programs.js"
import { project } from "../support/project.js"
import { lacks } from "../support/toolchains.js"

const sandbox = detectSandbox(process.env)
const none = { kind: "none", why: "UNTILMET_SANDBOX is off" } as const
const limited = (limits, command, { cwd = scratch(), using = sandbox, ...options } = {}) =>
  sh(limitedSpawn(createSpawn(), using, { cannotReach: [], ...limits }, cwd), command, { cwd, ...options })

async function serve(name: string) {
  const server = createServer((request, response) => {
    response.write(name)
    request.pipe(response)
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  afterAll(() => void server.close())
  const { port } = server.address()
  return { server, port, host: `127.0.0.1:${port}` }
}
const [allowed, other, upstream] = [await serve("allowed"), await serve("other"), await serve("upstream")]
const viaProxy = "curl -sS --noproxy ''"

describe("a block that cannot be enforced is refused", () => {
  test.each([
    [{ cannotReach: ["the host filesystem"] }, "not one path or one host"],
    [{ cannotReach: ["production"] }, "`cannot reach production`"],
    [{ cannotReach: ["/"] }, "not one path"],
    [{ cannotReach: ["./keys/*.pem"] }, "not one path"],
    [{ cannotReach: ["10.0.0.0/8"] }, "not one path"],
    [{ egress: ["the registry"] }, "not a host"],
    [{ egress: ["https://example.com/only/this"] }, "not a host"],
    [{ egress: ["localhost"] }, "by its port"],
    [{ cpus: 0.5 }, "whole cores"],
    [{ egress: [] }, "`no network access` cannot be enforced: there is no sandbox here (UNTILMET_SANDBOX is off)"],
    [{ cannotReach: ["~/.ssh"] }, "no sandbox here"],
  ])("%j", (limits, message) => {
    expect(() => verifyLimits(none, { cannotReach: [], ...limits }, process.env)).toThrow(message)
  })

  test("behind a proxy that it cannot chain to", () => {
    const verify = () =>
      verifyLimits({ kind: "seatbelt" }, { egress: [], cannotReach: [] }, { HTTPS_PROXY: "socks5://p" })
    expect(verify).toThrow("HTTPS_PROXY")
  })
})

test.each([
  [["a.test"], [], "A.test.:443", true],
  [["a.test"], [], "sub.a.test:443", false],
  [["*.a.test"], [], "sub.a.test:443", true],
  [["*.a.test"], [], "nota.test:443", false],
  [["https://a.test:8443/"], [], "a.test:443", false],
  [["*.a.test"], ["db.a.test"], "eu.db.a.test:443", false],
  [undefined, ["db.a.test"], "b.test:443", true],
  [undefined, ["db.a.test"], "192.0.2.1:443", false],
])("allowing %j and refusing %j, %s: %s", (allow, refuse, target, expected) => {
  const reach = { allowed: allow?.map(parseHost), refused: refuse.map(parseHost), service: [] }
  expect(mayReach(reach, parseHost(target))).toBe(expected)
})

describe.skipIf(lacks("sandbox", "curl"))("the network", () => {
  test("with none, only the command's own loopback works", async () => {
    const own = `node -e 'const s = net.createServer((c) => c.end("own")).listen(0, "127.0.0.1", () =>
      net.connect(s.address().port, "127.0.0.1").on("data", (d) => { console.log(String(d)); process.exit() }))'`
    expect((await limited({}, `curl -s ${other.host}`)).stdout).toBe("other")
    expect((await limited({ egress: [] }, `curl -s ${other.host}; ${own}`)).stdout).toBe("own\n")
  })

  test("an allowed host answers directly, by proxy and by tunnel, and no other does", async () => {
    const tries = (host) =>
      ["curl -s", viaProxy, `${viaProxy} -p`].map((curl) => `${curl} -d + ${host}; echo`).join("; ")
    const result = await limited({ egress: [allowed.host] }, `${tries(allowed.host)}; ${tries(other.host)}; exit 7`)
    expect(result.stdout).toBe(`${"allowed+\n".repeat(3)}\nThis loop's sandbox does not allow ${other.host}.\n\n\n`)
    expect(result.stderr).toContain("403")
    expect(result.code).toBe(7)
  })

  test("an agent with no network still reaches its model service", async () => {
    const cwd = scratch()
    const limits = { egress: [], cannotReach: [] }
    const paths = { writable: [], readOnly: [], hidden: [], visible: [] }
    const hosts = [`localhost:${allowed.port}`]
    const spawn = confinedSpawn(createSpawn(), sandbox, { workTree: cwd, write: true, ...paths, limits, hosts })
    const result = await sh(spawn, `curl -s --data-binary @- ${hosts[0]} | wc -c; curl -s ${other.host}`, {
      cwd,
      input: "x".repeat(3e6),
    })
    expect(result.stdout).toBe("3000007\n")
  })

  test("a refused host is refused under another name too", async () => {
    const command = [allowed.host, other.host, `localhost:${other.port}`]
      .map((host) => `${viaProxy} -f ${host}`)
      .join("; ")
    const result = await limited({ cannotReach: [other.host] }, command)
    expect(result.stdout).toBe("allowed")
    expect(result.stderr.match(/403/g)).toHaveLength(2)
  })

  test("the user's own proxy carries allowed traffic", async () => {
    const asked: unknown[] = []
    upstream.server.on("connect", (request, client) => {
      asked.push([request.url, request.headers["proxy-authorization"]])
      client.write("HTTP/1.1 200 OK\r\n\r\n")
      client
        .pipe(connect(allowed.port, "127.0.0.1"))
        .pipe(client)
        .on("error", () => {})
    })
    const env = { HTTPS_PROXY: `http://me:pw@${upstream.host}` }
    expect((await limited({ egress: ["a.test"] }, "curl -sf a.test; curl -sf b.test", { env })).stdout).toBe("allowed")
    expect(asked).toEqual([["a.test:80", `Basic ${btoa("me:pw")}`]])
  })

  test("a check cannot reach a masked path, and keeps the user's privileges otherwise", async () => {
    const p = project({ "conf/keys/k": "secret", "secrets.json": "secret", open: "open" }, { git: false })
    const command = "mv conf moved; cat */keys/k secrets.json open; touch ~/written && echo ' wrote' > /dev/stdout"
    expect((await limited({ cannotReach: ["conf/keys", "secrets.json"] }, command, { cwd: p.dir })).stdout).toBe(
      "open wrote\n",
    )
    expect(p.has("conf/keys/k")).toBe(true)
  })
})

describe.runIf(process.platform === "linux")("caps", () => {
  test("cpu", async () => {
    expect((await limited({ cpus: 1 }, "nproc", { using: none })).stdout).toBe("1\n")
  })

  test("time: the result is a failure even if the command exits with 0", async () => {
    const result = await limited({ timeMs: 300 }, "trap 'exit 0' TERM; sleep 600 & wait", { using: none })
    expect(result.code).toBe(null)
    expect(result.stderr).toContain("time cap of 0.3s")
  })

  test("memory is summed over processes", async () => {
    const hold = (ms) => `node -e 'globalThis.held = Buffer.alloc(60e6, 1); setTimeout(() => {}, ${ms})'`
    const limits = { memoryBytes: 110 * 2 ** 20, ...(!lacks("sandbox") && { egress: [] }) }
    expect((await limited(limits, hold(300))).code).toBe(0)
    const result = await limited(limits, `${hold(6e5)} & ${hold(6e5)}`)
    expect(result.code).toBe(null)
    expect(result.stderr).toContain("memory cap of 110 MiB")
  })
})
