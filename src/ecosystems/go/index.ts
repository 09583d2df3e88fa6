import { baseName, parentOf } from "../../workspace/names.js"
import type { Ecosystem } from "../ecosystem.js"
import { nearestFile } from "../paths.js"
import { goCommands } from "./commands.js"
import { goWorkRestorer, withOriginalGoMod } from "./modules.js"
import { openPackages } from "./packages.js"
import { readGo } from "./source.js"

export const go: Ecosystem = {
  name: "Go",
  isSource: (path) => path.endsWith(".go"),
  readSource: (_, text) => readGo(text),
  barPartOf(path, trees) {
    if (/(^|\/)testdata\//.test(path)) return undefined
    if (baseName(path) === "go.work") return goWorkRestorer(parentOf(path), trees)
    return baseName(path) === "go.mod" ? withOriginalGoMod : undefined
  },
  open(files, source) {
    if (files.named("go.mod").length === 0 && !files.paths.some(go.isSource)) return undefined
    const packages = openPackages(files, source)
    const rootOf = (cwd: string): string => parentOf(nearestFile(files, cwd, "go.mod") ?? "")
    const generates = (cwd: string): boolean =>
      files.under(rootOf(cwd)).some((path) => go.isSource(path) && /^\/\/go:generate /m.test(files.text(path) ?? ""))
    return {
      ...goCommands(files, packages),
      resolve: packages.resolve,
      ships: packages.ships,
      namesakes: packages.namesakes,
      build: (cwd) => (generates(cwd) ? { line: "go generate ./...", cwd: rootOf(cwd) } : undefined),
      setUp: (cwd) =>
        nearestFile(files, cwd, "go.mod") && `go mod download${generates(cwd) ? " && go generate ./..." : ""}`,
    }
  },
}
