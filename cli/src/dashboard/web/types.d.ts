// What the server sends. The Rust types of the same names say what the fields mean.

export interface Session {
  user: string | null;
  namespace: string;
  allNamespaces: boolean;
}

export interface Problem {
  /** An HTTP status, or 0 if the dashboard did not answer. */
  code: number;
  message: string;
}

export type Cells = [
  key: string,
  phase: string,
  message: string,
  since: number | null,
  aborted: boolean,
  awaitsPromotion: boolean,
  strategy: string | null,
  step: number | null,
  stepCount: number,
  percent: number | null,
  available: number,
  desired: number | null,
  images: string,
  labels: string,
];

export interface FleetFrame {
  reset: boolean;
  rows: Cells[];
  gone: string[];
  complete: boolean;
  stale: string | null;
}

export interface RolloutFrame {
  rollout?: RolloutReport;
  /** Comes with `rollout`, and goes back with an action. */
  seen?: object;
  why?: Explanation | null;
  whyProblem?: string | null;
  experimentsProblem?: string | null;
  HorizontalPodAutoscaler?: Autoscalers;
  ScaledObject?: Autoscalers;
  stale?: string | null;
}

export interface RolloutReport {
  namespace: string;
  name: string;
  strategy: string | null;
  phase: string;
  message: string;
  podFailures?: string;
  since: string | null;
  aborted: boolean;
  awaitsPromotion: boolean;
  held: boolean;
  revision: number | null;
  step: number | null;
  maxWeight: number;
  desired: number | null;
  current: number;
  updated: number;
  available: number;
  podHash: string;
  stableHash: string;
  draining: string | null;
  containers: { name: string; image: string }[];
  initContainers: RolloutReport["containers"];
  steps: Step[];
  traffic: { routers: string[]; verified: boolean | null; shares: { role: string; hash: string; percent: number }[] };
  revisions: Revision[];
}

export interface Step {
  kind: string;
  detail: string;
  state: "done" | "current" | "ahead";
  until?: string;
}

export interface Revision {
  revision: number | null;
  replicaSets: ReplicaSet[];
  analysisRuns: Run[];
  experiments: { name: string; phase: string; skipped: boolean; message: string; replicaSets: ReplicaSet[] }[];
}

export interface ReplicaSet {
  name: string;
  hash: string;
  createdAt: string | null;
  phase: string;
  failure: string | null;
  roles: string[];
  images: string[];
  initImages: string[];
  desired: number;
  available: number;
  scaleDownAt: string | null;
  pods: Pod[];
}

export interface Pod {
  name: string;
  createdAt: string | null;
  status: string;
  detail: string;
  restarts: number;
}

export interface Run {
  name: string;
  createdAt: string | null;
  purpose: string | null;
  step: number | null;
  current: boolean;
  phase: string;
  skipped: boolean;
  message: string;
  metrics: Metric[];
}

export interface Metric {
  name: string;
  phase: string;
  message: string;
  skipped: boolean;
  dryRun: boolean;
  provider: string;
  query: string | null;
  successCondition: string;
  failureCondition: string;
  successful: number;
  failed: number;
  inconclusive: number;
  error: number;
  measurements: Measurement[];
  plots: Plot[];
  checks: Check[];
}

export interface Measurement {
  phase: string;
  at: string | null;
  value: string;
  message: string;
}

export interface Plot {
  subject: string;
  thresholds: { condition: "success" | "failure"; operator: string; value: number }[];
  numbers: (number | null)[][];
}

export interface Check {
  name: string;
  tolerance: number | null;
  difference: number | null;
  interval: [number, number] | null;
}

export interface Explanation {
  summary: string;
  since?: string | null;
  until?: string | null;
  evidence: { label: string; text: string }[];
  next: { command: string; effect: string }[];
}

export interface Autoscalers {
  found: { name: string; min: number; max: number; sources: string[]; notes: string[]; why?: Explanation | null }[];
  problem?: string;
}
