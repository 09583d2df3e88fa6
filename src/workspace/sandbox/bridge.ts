import { formatHost, type Host, isLoopback, type NetworkRules } from "./hosts.js"

/**
 * Runs inside the sandbox. It offers the proxy's socket on a loopback port, and each allowed loopback service of the
 * machine on its own port, and then runs the program. Being the program's parent, it outlasts a polite signal. If the
 * program is a service, it also takes the connections that inlet.ts passes in.
 */
const BRIDGE = `
const net = require("node:net"), { once } = require("node:events"), { pipeline } = require("node:stream")
const [settings, file, ...args] = process.argv.slice(1)
const { socket, forwards, inlet } = JSON.parse(settings)
const join = (a, b) => { pipeline(a, b, () => {}); pipeline(b, a, () => {}) }
async function listen(host, port, accept) {
  const server = net.createServer({ allowHalfOpen: true }, (client) => accept(client.on("error", () => {})))
  await once(server.listen(port, host), "listening")
  return server.address().port
}
function forward(client, path) {
  require("node:http").request({ socketPath: socket, method: "CONNECT", path, agent: false })
    .on("connect", (answer, remote, head) => {
      if (answer.statusCode !== 200) return client.destroy(), remote.destroy()
      remote.allowHalfOpen = true
      client.write(head)
      join(client, remote)
    })
    .on("error", () => client.destroy())
    .end()
}
function offer() {
  const spare = net.connect({ path: inlet.socket, allowHalfOpen: true }).on("error", () => {})
  const dial = (host, otherwise) => {
    const service = net.connect({ host, port: inlet.port, allowHalfOpen: true, noDelay: true }).once("error", otherwise)
    service.on("connect", () => { service.off("error", otherwise); spare.write("."); join(spare, service) })
  }
  spare.once("data", () => { offer(); dial("127.0.0.1", () => dial("::1", () => spare.destroy())) })
}
async function main() {
  process.on("SIGTERM", () => {})
  if (inlet) offer()
  await Promise.allSettled(forwards.map(({ address, port, to }) => listen(address, port, (client) => forward(client, to))))
  const port = await listen("127.0.0.1", 0, (client) => join(client, net.connect({ path: socket, allowHalfOpen: true })))
  const url = "http://127.0.0.1:" + port
  const proxies = { http_proxy: url, https_proxy: url, all_proxy: url, no_proxy: "localhost,127.0.0.1,::1" }
  const env = { ...process.env, NODE_USE_ENV_PROXY: "1" }
  for (const [name, value] of Object.entries(proxies)) env[name] = env[name.toUpperCase()] = value
  require("node:child_process").spawn(file, args, { env, stdio: "inherit" })
    .on("exit", (code, signal) => process.exit(code ?? 128 + require("node:os").constants.signals[signal]))
}
main()
`

/** The words to put before a command so that it reaches the proxy at `socket`. */
export function bridgeCommand(
  socket: string,
  rules: NetworkRules,
  ownLoopback: boolean,
  inlet?: { socket: string; port: number },
): string[] {
  const local = ownLoopback ? [...rules.service, ...(rules.allowed ?? [])].filter(isLoopback) : []
  const forwards = local.flatMap(({ name, port = 80 }: Host) => {
    const addresses = name === "localhost" ? ["127.0.0.1", "::1"] : [name]
    return addresses.map((address) => ({ address, port, to: formatHost({ name, port }) }))
  })
  return [process.execPath, "--input-type=commonjs", "-e", BRIDGE, "--", JSON.stringify({ socket, forwards, inlet })]
}
