import { spawnSync } from "node:child_process"
import { existsSync, mkdirSync, rmSync, symlinkSync } from "node:fs"
import { join } from "node:path"

const TOOLCHAINS = [
  { name: "go", probe: "go version", packages: ["go-nocgo"], programs: ["go"] },
  { name: "rust", probe: "cargo --version", packages: ["rust"], programs: ["cargo", "rustc", "rustdoc"] },
  // Tests see the system's Python only, not one from a version manager.
  {
    name: "pytest",
    probe: "/usr/bin/python3 -m pytest --version",
    packages: ["pytest"],
    programs: ["python3", "pytest"],
  },
  { name: "gh", probe: "test -x /usr/bin/gh", packages: ["gh"], programs: ["gh"] },
]

/** Puts the other languages' test runners and GitHub's CLI into .cache/bin, from conda-forge, where the machine has none. */
export function installToolchains() {
  for (const { name, probe, packages, programs } of TOOLCHAINS) {
    if (existsSync(join(".cache/bin", programs[0])) || spawnSync(probe, { shell: true }).status === 0) continue
    console.error(`Installing ${name} into .cache/${name}`)
    const args = ["create", "-q", "-y", "-p", `./.cache/${name}`, "-c", "conda-forge", ...packages]
    if (spawnSync("micromamba", args, { stdio: "inherit" }).status !== 0) {
      console.error(`Could not install ${name} with micromamba. Its tests are skipped, or fail if CI is set.`)
      continue
    }
    mkdirSync(".cache/bin", { recursive: true })
    for (const program of programs) {
      rmSync(join(".cache/bin", program), { force: true })
      symlinkSync(join("..", name, "bin", program), join(".cache/bin", program))
    }
  }
}
