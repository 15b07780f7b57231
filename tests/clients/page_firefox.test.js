import { runCases } from "./page.js";
import { jobs } from "./page_jobs.js";
import { safeguards } from "./page_safeguards.js";

await runCases("firefox", [...safeguards, ...jobs]);
