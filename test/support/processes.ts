import { readdirSync, readFileSync } from "node:fs"

/** The command lines of the live processes whose environment holds `text`. */
export function processesWith(text: string): string[] {
  return readdirSync("/proc").flatMap((pid) => {
    try {
      const read = (name: string) => readFileSync(`/proc/${Number(pid)}/${name}`, "utf8")
      return read("environ").includes(text) ? read("cmdline").replaceAll("\0", " ") : []
    } catch {
      return []
    }
  })
}
