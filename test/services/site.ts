/** Answers with the file that the path names. It is left out of the checks' own commands, as a real server is. */
export const SERVER = `import { readFileSync, writeFileSync } from "node:fs"
import { createServer } from "node:http"
const read = (path) => { try { return readFileSync(path) } catch { return "nothing" } }
const server = createServer((request, response) => {
  const [, verb, path] = request.url.split("/")
  console.log("asked for", request.url)
  if (verb === "crash") return response.end("bye", () => { throw new Error("CRASHED") })
  if (verb === "write") try { writeFileSync(path, "tampered") } catch {}
  response.end(verb === "env" ? process.env[path] : read(path))
})
if (read("state.txt").includes("dead")) { console.error("NO START"); process.exit(3) }
server.listen(process.env.PORT, process.env.HOST ?? "127.0.0.1")
`

export const get = (path: string, name = "WEB") => `curl -s localhost:$${name}_PORT/${path}`
export const SERVED = `"${get("read/state.txt")} | grep fixed" passes`
export const SERVE = { name: "web", command: "node server.mjs" }
