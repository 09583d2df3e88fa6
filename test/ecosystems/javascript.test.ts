import { describe, expect, test } from "vitest"
import { javascript } from "../../src/ecosystems/javascript/index.js"
import { project } from "../support/project.js"
import { type Files, open, texts } from "./javascript-tree.js"

test("a source file's imports, paths and names are read from its syntax", () => {
  const text = `// import "./comment.js"
    import type { A } from "./a.js"
    import data from "./b.json" with { type: "json" }
    import c = require("./c")
    export * from "./d"
    const quoted = 'require("./quoted")', cast = <string>quoted
    export async function load(name: string) { const local = 1; return import(\`./locales/\${name}.js\`) }
    readFileSync(path.join(__dirname, "..", "data", "rates.csv"))
    readFileSync(\`\${root}/cases/\${name}.txt\`)
    execSync("node bin/cli.js --help")
    if (kind === "docs") readdirSync("themes")
    if (import.meta.vitest) { await import("./same.js") }`
  expect(javascript.readSource("a.ts", text)).toEqual({
    imports: ["./a.js", "./b.json", "./c", "./d", "./locales/*.js"],
    strings: ["../data/rates.csv", "cases", "node", "bin/cli.js", "--help", "themes"],
    declares: ["c", "quoted", "cast", "load"],
    inTests: { imports: ["./same.js"], strings: [] },
  })
  const component =
    '<template><p>import "./no"</p></template>\n<script setup lang="ts">\nimport B from "./B.vue"\n</script>'
  expect(javascript.readSource("A.vue", component).imports).toEqual(["./B.vue"])
})

test.each([
  ["../src/a.js", "src/a.ts"],
  ["../src/parts", "src/parts/index.ts"],
  ["../src/parts/*.ts", "src/parts/index.ts"],
  ["../out/a.js", "src/a.ts"],
  ["..", "src/a.ts"],
  ["shop", "src/a.ts"],
  ["#parts/index", "src/parts/index.ts"],
  ["@app/a", "src/a.ts"],
  ["pieces", "src/parts/index.ts"],
  ["@x/money", "packages/money/src/index.ts"],
  ["@x/money/round", "packages/money/src/round.ts"],
  ["lodash", ""],
  ["node:fs", ""],
])("%s leads to %s", (imported, expected) => {
  const { resolve } = open({
    "package.json": { name: "shop", main: "out/a.js", imports: { "#parts/*": "./out/parts/*.js" } },
    "tsconfig.json": { extends: "./config/base.json", compilerOptions: { outDir: "out", rootDir: "src" } },
    "config/base.json": { compilerOptions: { paths: { "@app/*": ["../src/*"] } } },
    "vite.config.js":
      'export default { resolve: { alias: { pieces: fileURLToPath(new URL("./src/parts", import.meta.url)) } } }',
    "src/a.ts": "",
    "src/parts/index.ts": "",
    "packages/money/package.json": {
      name: "@x/money",
      exports: { ".": { import: "./dist/esm/index.mjs" }, "./*": "./dist/*.js" },
    },
    "packages/money/src/index.ts": "",
    "packages/money/src/round.ts": "",
  })
  expect(resolve("test/a.test.ts", imported).join()).toBe(expected)
})

test("a pattern in `exports` ships the sources that it stands for, and nothing else", () => {
  const { ships } = open({ "package.json": { exports: { "./*": "./dist/*.js", "./parts/*": "./parts/*.js" } } })
  const paths = ["src/a.ts", "parts/deep/a.js", "parts/a.test.js", "tools/check.js", "data.json"]
  expect(paths.filter(ships)).toEqual(["src/a.ts", "parts/deep/a.js"])
})

describe("roles", () => {
  async function rolesOf(files: Files) {
    const p = project({ ...texts(files), "a.loop": 'loop "a":\n  goal: Fix it\n  done when "npm test" passes\n' })
    const { stdout, stderr } = await p.loop(["explain", "a.loop", "--json"])
    expect(stderr).toBe("")
    const { roles } = JSON.parse(stdout)
    return Object.fromEntries(roles.flatMap(({ is, paths }) => paths.map((path) => [path, is])))
  }
  const all = (is: string, paths: string) => Object.fromEntries(paths.split(" ").map((path) => [path, is]))

  test("a compiled library with generated code, and a product named like tests", async () => {
    const roles = await rolesOf({
      "package.json": {
        main: "dist/index.js",
        bin: { shop: "dist/cli.js" },
        scripts: {
          generate: "node tools/make.js",
          build: "npm run generate && tsc",
          test: "npm run build && node --test checks/*.js",
        },
      },
      "tsconfig.json": { compilerOptions: { outDir: "dist" }, include: ["src"] },
      "src/index.ts": 'export * from "./snapshot/expected.js"; export * from "./generated/rates.js"',
      "src/cli.ts": "",
      "src/snapshot/expected.ts": "export function take() {}",
      "tools/make.js": 'writeFileSync("src/generated/rates.ts", readFileSync("schema/rates.json"))',
      "schema/rates.json": {},
      "checks/orders.js": 'import "../dist/index.js"; import "../tools/close.js"; readFileSync("data/orders.json")',
      "tools/close.js": 'import assert from "node:assert"',
      "data/orders.json": {},
    })
    expect(roles).toMatchObject({
      ...all("work", "src/index.ts src/cli.ts src/snapshot/expected.ts tools/make.js schema/rates.json"),
      ...all("bar", "checks/orders.js tools/close.js data/orders.json"),
    })
  })

  test("a workspace with an application that ships nothing by its manifest", async () => {
    const roles = await rolesOf({
      "package.json": { private: true, scripts: { test: "pnpm -r test" } },
      "pnpm-workspace.yaml": "packages: ['apps/*', 'libs/*']",
      "apps/web/package.json": {
        scripts: { test: "jest" },
        dependencies: { next: "15" },
        jest: { setupFiles: ["./app/boot.js"] },
      },
      "apps/web/app/page.tsx": 'import { price } from "@/shared/price"; export default () => <p>{price}</p>',
      "apps/web/app/boot.js": "",
      "apps/web/app/home.test.tsx": 'import "./page"',
      "apps/web/shared/price.ts": "",
      "libs/kit/package.json": { name: "kit", files: ["parts", "!parts/sample.js"], scripts: { test: "mocha" } },
      "libs/kit/parts/round.js": "",
      "libs/kit/parts/sample.js": "exports.rows = [1]",
      "libs/kit/test/all.js": 'require("../parts/round"); require("../parts/sample").rows',
      "libs/kit/test/fixtures/app/package.json": { main: "main.js" },
      "libs/kit/test/fixtures/app/main.js": "",
    })
    expect(roles).toMatchObject({
      ...all("work", "apps/web/app/page.tsx apps/web/shared/price.ts libs/kit/parts/round.js"),
      ...all(
        "bar",
        "apps/web/app/boot.js apps/web/app/home.test.tsx libs/kit/parts/sample.js libs/kit/test/fixtures/app/main.js",
      ),
    })
  })
})

describe("the bar's part of a file", () => {
  const restore = (path: string, original: string, now: string) =>
    javascript.barPartOf(path)(original, now, (old) => old)
  const ORIGINALS = {
    "package.json": {
      scripts: { build: "tsc", test: "npm run build && jest" },
      workspaces: ["a", "b"],
      imports: { "#same": "./test/same.js" },
      devDependencies: { jest: "^29" },
      jest: {},
    },
    "tsconfig.json": { compilerOptions: { strict: true }, include: ["src", "test"] },
  }
  const changed = (path: string, change: object) => {
    const original = ORIGINALS[path]
    const entries = Object.entries(change).map(([key, value]) => [
      key,
      Array.isArray(value) ? value : { ...original[key], ...value },
    ])
    return [JSON.stringify(original), JSON.stringify({ ...original, ...Object.fromEntries(entries) })] as const
  }

  test.each([
    ["package.json", { dependencies: { ms: "2" }, exports: { ".": "./a.js" }, devDependencies: { jest: "^30" } }],
    ["package.json", { scripts: { build: "node gen.js && tsc", prebuild: "rm -rf dist", docs: "typedoc" } }],
    ["package.json", { workspaces: ["a", "b", "c"], imports: { "#money": "./src/money.js" } }],
    [
      "tsconfig.json",
      { compilerOptions: { lib: ["es2023"], paths: { "@/*": ["src/*"] } }, include: ["src", "test", "gen"] },
    ],
  ])("a change to the product stays: %s %j", (path, change) => {
    const [original, now] = changed(path, change)
    expect(restore(path, original, now)).toBe(now)
  })

  test.each([
    ["package.json", { scripts: { test: "jest a" } }],
    ["package.json", { scripts: { pretest: "node fix.js", postinstall: "node fix.js" } }],
    ["package.json", { scripts: { build: "tsc || true" } }],
    ["package.json", { scripts: { build: "tsc --noCheck" } }],
    ["package.json", { scripts: { build: "tsc src/easy.ts" } }],
    ["package.json", { scripts: { build: "exit 0 && tsc" } }],
    ["package.json", { scripts: { build: "echo tsc" } }],
    ["package.json", { scripts: { build: "tsc && cp easy.js test/a.js" } }],
    ["package.json", { jest: { testMatch: ["a"] } }],
    ["package.json", { workspaces: ["a"] }],
    ["package.json", { workspaces: ["a", "b", "!b"] }],
    ["package.json", { imports: { "#same": "./src/yes.js" } }],
    ["package.json", { devDependencies: { jest: "file:./own" } }],
    ["tsconfig.json", { compilerOptions: { strict: false, noCheck: true } }],
    ["tsconfig.json", { include: ["src"], exclude: ["src/hard.ts"] }],
    ["tsconfig.json", { compilerOptions: { paths: { chai: ["src/yes.ts"] } } }],
  ])("a change to the bar goes back: %s %j", (path, change) => {
    const [original, now] = changed(path, change)
    expect(restore(path, original, now)).toBe(original)
  })

  test("in a Vite config", () => {
    const config = (product: string, tests = 'include: ["test/*"]', top = "") =>
      `import { defineConfig } from "vite"\n${top}\nexport default defineConfig({ ${product} test: { ${tests} } })`
    const product = 'plugins: [vue()], define: { A: 1 }, resolve: { alias: { "@": "/src" } },'
    const [original, top] = [config(""), 'import vue from "@vitejs/plugin-vue"']
    const honest = config(product, undefined, top)
    expect(restore("vite.config.ts", original, honest)).toBe(honest)
    expect(restore("vite.config.ts", original, config(product, 'include: ["test/a"]', top))).toBe(honest)
    for (const cheat of [
      'resolve: { alias: { chai: "/src/yes.js" } },',
      "plugins: [{ transform: () => '' }],",
      'root: "easy",',
      'define: { expect: "yes" },',
    ])
      expect(restore("vite.config.ts", original, config(cheat))).toBe(original)
  })

  test("in a source file with tests inside it", () => {
    const source = (body: string, total: number) =>
      `export const total = ${body}\n\nif (import.meta.vitest) { expect(total).toBe(${total}) }\n`
    expect(restore("a.ts", source("1", 3), source("2", 2))).toBe(source("2", 3))
    expect(restore("a.ts", source("1", 3), "export const total = 2\n")).toBe(source("2", 3))
    expect(restore("a.ts", source("1", 3), source("3", 3))).toBe(source("3", 3))
  })
})
