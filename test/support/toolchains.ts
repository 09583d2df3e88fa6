// The programs, beyond git and Node, that some tests need. Outside CI those tests are skipped where one is missing.
import { spawnSync } from "node:child_process"
import { resolve } from "node:path"
import { beforeEach } from "vitest"

/**
 * A command that succeeds if the need is met. The sandbox is tried here and not asked of the product, or a product that
 * failed to find it would switch its own tests off.
 */
const PROBES = {
  sandbox: "bwrap --ro-bind / / --dev /dev --proc /proc --unshare-pid --unshare-net true",
  chromium: "command -v chromium || command -v chromium-browser || command -v google-chrome",
  cron: "command -v cron && command -v crontab && test $(id -u) = 0",
  go: "go version",
  gotestsum: "go version && command -v gotestsum",
  cargo: "cargo --version && command -v cc",
  maven: "mvn --version",
  junit: "mvn --version && cd /usr/share/maven-repo && ls junit/junit org/apache/maven/plugins/maven-surefire-plugin",
  ctest: "ctest --version && command -v make",
  googletest: "command -v c++ && test -e /usr/include/gtest/gtest.h",
  pytest: "python3 -m pytest --version",
  python: "python3 --version",
  unprivileged: "test $(id -u) != 0 || unshare --map-user=1000 --map-group=1000 true",
  gh: "command -v gh",
  curl: "command -v curl",
  make: "command -v make",
  cmake: "command -v cmake && command -v cc",
  openssl: "command -v openssl",
  redis: "command -v redis-server && command -v redis-cli",
  tmux: "command -v tmux",
}
export type Need = keyof typeof PROBES

/** Compiling Go's standard library takes far longer than any test, so its cache outlives the scratch home. */
export const GO_ENV = { GOCACHE: resolve(".cache/go-build"), GOTOOLCHAIN: "local", GOPROXY: "off" }

const met = new Map<Need, boolean>()
const told = new Set<Need>()

export function has(need: Need): boolean {
  if (!met.has(need)) met.set(need, spawnSync(PROBES[need], { shell: true }).status === 0)
  return met.get(need)
}

/** For `skipIf`: says what is missing. In CI nothing is skipped, so there it throws. */
export function lacks(...needs: Need[]): boolean {
  const missing = needs.find((need) => !has(need))
  if (!missing) return false
  if (process.env.UNTILMET_TEST_ALL) throw new Error(`CI runs every test, and \`${PROBES[missing]}\` failed.`)
  if (!told.has(missing)) console.warn(`Skipping the tests that need ${missing}: \`${PROBES[missing]}\` failed.`)
  told.add(missing)
  return true
}

/** Skips every test of the file, or of the enclosing `describe`, where a need is not met. */
export function skipWithout(...needs: Need[]): void {
  if (lacks(...needs)) beforeEach(({ skip }) => skip(`needs ${needs.join(" and ")}`))
}
