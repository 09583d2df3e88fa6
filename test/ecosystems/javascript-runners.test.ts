import { spawnSync } from "node:child_process"
import { symlinkSync } from "node:fs"
import { resolve } from "node:path"
import { describe, expect, test } from "vitest"
import { project } from "../support/project.js"
import { commandOf, open, texts } from "./javascript-tree.js"

const RUNNERS = resolve("test/runners/node_modules")
const CANDIDATES = `test.js a.test.js a.spec.js src/cart.js src/cart.test.js src/latest.js src/__tests__/b.js test/c.js
  test/d.test.js test/deep/e.js test/deep/f.check.js tests/g.js spec/h.js lib/test-i.js lib/j_test.js
  packages/one/k.test.js packages/two/l.test.js packages/two/m.check.js`.split(/\s+/)
const ANNOUNCES = 'require("node:assert"); console.log("ran", __filename)'

describe("what is collected is what the real runner takes", () => {
  const members = { "packages/one/package.json": { name: "one" }, "packages/two/package.json": { name: "two" } }
  test.each([
    ["node --test", {}],
    ["mocha", {}],
    ["mocha --recursive --ignore '**/*.check.js' -R dot test spec", {}],
    ["mocha 'src/**/*.test.js'", { ".mocharc.yml": "spec: [tests]\n" }],
    ["jest --listTests", {}],
    [
      "jest --listTests",
      {
        "base.js": 'module.exports = { testPathIgnorePatterns: ["<rootDir>/src/"] }',
        "jest.config.js":
          'const base = require("./base"); module.exports = async () => ({ ...base, testRegex: "(check|test)\\\\.js$" })',
      },
    ],
    [
      "jest --listTests",
      {
        ...members,
        "package.json": { jest: { projects: ["<rootDir>/packages/*"] } },
        "packages/two/jest.config.json": { testMatch: ["<rootDir>/*.check.js"] },
      },
    ],
    ["vitest list --filesOnly", {}],
    [
      "vitest list --filesOnly",
      {
        "vite.config.mts": `import { configDefaults, defineConfig } from "vitest/config"
          const own: string[] = ["**/*.check.js"]
          export default defineConfig(() => ({ test: { include: [...configDefaults.include, ...own], exclude: ["src", "node_modules"] } }))`,
      },
    ],
    [
      "vitest list --filesOnly",
      {
        ...members,
        "vitest.config.mjs":
          'export default { test: { projects: ["packages/*", { test: { name: "x", dir: "test" } }] } }',
        "packages/two/vitest.config.mjs": 'export default { test: { include: ["*.check.js"] } }',
      },
    ],
  ])("%s, case %#", (line, settings) => {
    const files = {
      "package.json": {},
      ...Object.fromEntries(CANDIDATES.map((path) => [path, ANNOUNCES])),
      ...settings,
    }
    const p = project(texts(files), { git: false })
    symlinkSync(RUNNERS, p.path("node_modules"))
    const env = { PATH: `${RUNNERS}/.bin:${process.env.PATH}` }
    const { stdout } = spawnSync(line, { cwd: p.dir, env, shell: true, encoding: "utf8" })
    const printed = stdout.replaceAll(`${p.dir}/`, "").split(/\s+/)
    const taken = CANDIDATES.filter((path) => printed.includes(path))
    expect(taken.length).toBeGreaterThan(0)
    expect(CANDIDATES.filter(open(files).tool(commandOf(line)).collects)).toEqual(taken)
  })
})

test.each([
  ["ava", {}, "test/a.js src/test.js lib/b.spec.js", "test/_a.js test/helpers/a.js src/a.js"],
  ["ava", { "package.json": { ava: { files: ["checks/*"] } } }, "checks/a.js", "test/a.js"],
  ["tap", {}, "test/a.js src/a.test.ts", "test/fixtures/a.js src/a.js"],
  ["tape -r ./hook.js 'test/*.js'", {}, "test/a.js", "test/deep/a.js hook.js"],
  ["uvu packages tests -i fixtures", {}, "packages/a/tests/a.js", "packages/a/tests/fixtures/a.js packages/a/a.js"],
  ["jasmine", {}, "spec/cartSpec.js", "spec/cart.js"],
  [
    "playwright test",
    { "playwright.config.ts": 'export default { testDir: "./e2e" }' },
    "e2e/a.spec.ts",
    "src/a.spec.ts",
  ],
  ["bun test", {}, "a_test.ts src/a.spec.tsx", "test/a.ts"],
  ["deno test -A", { "deno.json": { test: { exclude: ["old/"] } } }, "a_test.ts test.ts", "old/a_test.ts latest.ts"],
  ["react-scripts test", {}, "src/App.test.js", "e2e/a.test.js"],
  ["node --test out/test/", { "tsconfig.json": { compilerOptions: { outDir: "out" } } }, "test/a.ts", "src/a.ts"],
  ["node --test", { "src/ab-test.js": "exports.pick = 1" }, "src/new-test.js", "src/ab-test.js"],
  ["node checks/all.js", { "checks/all.js": 'require("node:test")' }, "checks/all.js", "checks/other.js"],
])("%s collects by its own rules, case %#", (line, files, taken, left) => {
  const { collects } = open(files).tool(commandOf(line))
  expect(`${taken} ${left}`.split(" ").filter(collects).join(" ")).toBe(taken)
})

test.each([
  [
    "vitest run",
    {
      "vitest.config.ts":
        'import { resolve } from "node:path"\nexport default { test: { setupFiles: [resolve(__dirname, "src/boot")] } }',
      "src/boot.ts": "",
      "vite.config.ts": "",
      "a.test.ts": "",
    },
    "vitest.config.ts vitest.config.js src/boot.ts __snapshots__/a.test.ts.snap src/__mocks__/a.ts",
    "vite.config.ts __snapshots__/new.test.ts.snap jest.config.js",
  ],
  ["vitest run", {}, "vite.config.js", "src/vite.config.js"],
  [
    "jest",
    {
      "package.json": { jest: { setupFilesAfterEnv: ["<rootDir>/lib/extend.js"], testEnvironment: "node" } },
      "node/index.js": "",
    },
    "package.json jest.config.cjs lib/extend.js .babelrc",
    "node/index.js",
  ],
  [
    "mocha",
    { ".mocharc.json": { require: "./boot", "node-option": ["import=./hook.js"] }, "boot.js": "" },
    ".mocharc.cjs boot.js hook.js",
    "a.js",
  ],
  ["NODE_OPTIONS='--import ./a.js' node -r ./b.js --test", {}, "a.js b.js", "c.js"],
  ["eslint -c rules/all.js .", {}, "rules/all.js src/.eslintrc.json .eslintignore", "src/a.js"],
  [
    "tsc -p app",
    { "app/tsconfig.json": '// A comment.\n{ "extends": "../base", }', "base.json": {} },
    "app/tsconfig.json base.json",
    "tsconfig.json",
  ],
  [
    "node tools/run.js",
    {
      "package.json": { devDependencies: { vitest: "4" } },
      "tools/run.js": 'spawn("node", ["node_modules/vitest/vitest.mjs"])',
    },
    "vitest.config.ts",
    "jest.config.js",
  ],
  ["c8 node --test", {}, ".c8rc.json .nycrc", "a.js"],
])("%s is configured by its own files, case %#", (line, files, read, left) => {
  const { isConfiguredBy } = open(files).tool(commandOf(line))
  expect(`${read} ${left}`.split(" ").filter(isConfiguredBy).join(" ")).toBe(read)
})

describe("scripts", () => {
  const workspace = open({
    "package.json": {
      workspaces: ["packages/*"],
      scripts: { pretest: "tsc", test: "jest", "check:a": "one", "check:b": "two" },
    },
    "turbo.json": { tasks: { test: { dependsOn: ["^build"] } } },
    "packages/a/package.json": { name: "@x/a", dependencies: { "@x/b": "*" }, scripts: { test: "ava", build: "tsc" } },
    "packages/b/package.json": { name: "@x/b", scripts: { test: "tap", build: "tsup" } },
  })
  test.each([
    ["npm t", ": tsc | : jest"],
    ["npm run --silent test -- --ci 'a b'", ": tsc | : jest --ci 'a b'"],
    ["yarn test --ci", ": tsc | : jest --ci"],
    ["npm test --workspaces --if-present", "packages/a: ava | packages/b: tap"],
    ["npm -w packages/b test", "packages/b: tap"],
    ["npm --prefix packages/a test", "packages/a: ava"],
    ["pnpm --filter a test", "packages/a: ava"],
    ["pnpm -r exec vitest run", "packages/a: vitest run | packages/b: vitest run"],
    ["yarn workspace @x/b test", "packages/b: tap"],
    ["yarn workspaces foreach -A run test", "packages/a: ava | packages/b: tap"],
    ["turbo run test --filter=@x/a", "packages/a: ava | packages/a: tsc"],
    ["run-s -n 'check:*'", ": one | : two"],
    ["concurrently npm:check:a 'mocha x'", ": one | : mocha x"],
    ["node --run check:a", ": one"],
    ["pnpm vitest run", ": vitest run"],
    ["npm exec -- mocha -R dot", ": mocha -R dot"],
    ["npx -y cross-env 'A=b c' jest", ": cross-env A='b c' jest"],
    ["c8 --reporter text --check-coverage mocha -R dot", ": mocha -R dot"],
    ["node --experimental-vm-modules node_modules/jest/bin/jest.js", ": node_modules/jest/bin/jest.js"],
  ])("%s", (line, expected) => {
    const lines = workspace.expand(commandOf(line))
    expect(lines.map(({ line, cwd }) => `${cwd}: ${line}`).join(" | ")).toBe(expected)
  })

  test("a workspace is built in the order of its dependencies", () => {
    const line = "(cd packages/b && npm run build) && (cd packages/a && npm run build)"
    expect(workspace.build("packages/a")).toEqual({ line, cwd: "" })
    expect(workspace.setUp("packages/a")).toBe(`cd ../.. && npm install && ${line}`)
  })
})
