// The command that installs a Python project together with what its tests need.

import { baseName } from "../../workspace/names.js"
import type { TreeFiles } from "../ecosystem.js"
import { nearestFile } from "../paths.js"
import { settingsIn, tableAt } from "./settings.js"

const PIP = ".venv/bin/pip install"
const IN_VIRTUALENV = `python3 -m venv .venv && ${PIP}`
/** By the file that calls for it, the first that is found. */
const INSTALLS: Record<string, string> = {
  "uv.lock": "uv sync --frozen",
  "poetry.lock": "poetry install",
  "pdm.lock": "pdm sync",
  "Pipfile.lock": "pipenv sync --dev",
  "requirements-dev.txt": `${IN_VIRTUALENV} -r requirements-dev.txt`,
  "requirements.txt": `${IN_VIRTUALENV} -r requirements.txt`,
  "pyproject.toml": `${IN_VIRTUALENV} -e .`,
  "setup.py": `${IN_VIRTUALENV} -e .`,
}
/** What projects call the extra or the dependency group that holds their test runner, the narrowest first. */
const TEST_GROUPS = ["test", "tests", "testing", "dev"]

export function installCommand(files: TreeFiles, cwd: string): string | undefined {
  const file = nearestFile(files, cwd, ...Object.keys(INSTALLS)) ?? ""
  const plain = INSTALLS[baseName(file)]
  if (baseName(file) !== "pyproject.toml") return plain
  const pyproject = settingsIn(files, file)
  const testGroupIn = (...keys: string[]) => TEST_GROUPS.find((name) => name in tableAt(pyproject, ...keys))
  const extra = testGroupIn("project", "optional-dependencies")
  if (extra) return `${IN_VIRTUALENV} -e '.[${extra}]'`
  const group = testGroupIn("dependency-groups")
  // The pip that comes with most Pythons is older than --group.
  return group ? `${IN_VIRTUALENV} 'pip>=25.1' && ${PIP} -e . --group ${group}` : plain
}
