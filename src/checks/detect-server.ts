// How a project starts its web server, and whether its tests expect to find that running.
import { existsSync, readdirSync } from "node:fs"
import { join } from "node:path"
import { isCode } from "../workspace/kinds.js"
import { scriptOf, textOf } from "../workspace/project.js"
import { packageManager, pythonOf } from "./detect.js"

export interface ProjectServer {
  name: string
  /** Listens on the port in PORT. */
  command: string
  /** The variable in which the tests look for its address, unless that is NAME_PORT. */
  variable?: string
  /** The tests read its address from a variable, and start no server themselves. */
  isNeeded: boolean
}

const TEST_FOLDERS = ["test", "tests", "e2e", "spec", "cypress", "__tests__"]
const MAX_TEST_FILES = 300
const VARIABLE =
  /(?:\benv\.|\b(?:env|environ)\[["']|\b(?:environ\.get|[gG]etenv)\(["'])((?:[A-Z0-9]+_)*(?:BASE|APP|WEB|SITE|SERVER|E2E)_URL|(?:APP|WEB|SITE|SERVER)_PORT)\b/
const STARTS_ITS_OWN =
  /\.listen\(|\bwebServer\b|\bspawn\(|\bPopen\(|LiveServer|live_server|start-server-and-test|start-test/
/** These ignore PORT. */
const TAKES_PORT_FLAG = /^(vite|astro|ng serve|webpack(-dev-server| serve)|parcel)\b/

export function detectServer(dir: string): ProjectServer | undefined {
  const command = startCommand(dir)
  if (!command) return undefined
  const texts = [scriptOf(dir, "test") ?? "", scriptOf(dir, "pretest") ?? "", ...testFiles(dir).map(textOf)]
  const variable = texts.map((text) => VARIABLE.exec(text)?.[1]).find(Boolean)
  const isNeeded = variable !== undefined && !texts.some((text) => STARTS_ITS_OWN.test(text))
  const name = /^(\w+)_PORT$/.exec(variable ?? "")?.[1]?.toLowerCase()
  return name ? { name, command, isNeeded } : { name: "web", command, variable, isNeeded }
}

function startCommand(dir: string): string | undefined {
  const manager = packageManager(dir)
  // A development server needs no build first.
  const order = scriptOf(dir, "build") ? ["dev", "start", "serve"] : ["start", "dev", "serve"]
  for (const name of order) {
    const script = scriptOf(dir, name)
    if (!script) continue
    const run = name === "start" && manager !== "bun" ? `${manager} start` : `${manager} run ${name}`
    if (TAKES_PORT_FLAG.test(script)) return `${run}${manager === "npm" ? " --" : ""} --host 127.0.0.1 --port $PORT`
    return name !== "dev" && scriptOf(dir, "build") ? `${manager} run build && ${run}` : run
  }
  if (existsSync(join(dir, "manage.py"))) return `${pythonOf(dir)} manage.py runserver --noreload 127.0.0.1:$PORT`
  return /^web:\s*(.+)$/m.exec(textOf(join(dir, "Procfile")))?.[1]?.trim()
}

function testFiles(dir: string): string[] {
  const within = (folder: string, recursive: boolean): string[] => {
    try {
      return readdirSync(folder, { recursive, encoding: "utf8" }).map((name) => join(folder, name))
    } catch {
      return []
    }
  }
  const beside = within(dir, false).filter((path) =>
    /(playwright\.config|cypress\.config|conftest|[._]test)\.\w+$/.test(path),
  )
  const all = [...beside, ...TEST_FOLDERS.flatMap((folder) => within(join(dir, folder), true))]
  return all.filter((path) => isCode(path) && !path.slice(dir.length).includes("node_modules")).slice(0, MAX_TEST_FILES)
}
