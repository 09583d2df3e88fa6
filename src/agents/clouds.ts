// A model that is served by a cloud is reached with that cloud's own credentials, written here as `may use` has them.
export const BEDROCK = ["~/.aws", "AWS_*"]
export const VERTEX = ["~/.config/gcloud", "GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_*"]
const FOUNDRY = ["~/.azure", "AZURE_CONFIG_DIR", "AZURE_CLIENT_*", "AZURE_FEDERATED_TOKEN_FILE"]

const SWITCHES = {
  CLAUDE_CODE_USE_BEDROCK: BEDROCK,
  CLAUDE_CODE_USE_VERTEX: VERTEX,
  CLAUDE_CODE_USE_FOUNDRY: FOUNDRY,
  GOOGLE_GENAI_USE_VERTEXAI: VERTEX,
}

/** For the clouds that `env` sends an agent to. A command may start any of these programs. */
export function cloudsIn(env: Record<string, unknown>): string[] {
  return Object.entries(SWITCHES).flatMap(([name, uses]) =>
    /^(0|false|no|off|)$/i.test(`${env[name] ?? ""}`) ? [] : uses,
  )
}

/** The model, its inference profiles, an assumed role, and single sign-on. */
export function bedrockHosts(env: Record<string, unknown>): string[] {
  const region = env.AWS_REGION || env.AWS_DEFAULT_REGION || "us-east-1"
  return ["bedrock-runtime", "bedrock", "sts", "portal.sso", "oidc"].map((name) => `${name}.${region}.amazonaws.com`)
}

export function vertexHosts(region: string): string[] {
  return [`${region === "global" ? "" : `${region}-`}aiplatform.googleapis.com`, "oauth2.googleapis.com"]
}
